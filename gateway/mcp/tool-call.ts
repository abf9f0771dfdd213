import {
  type CallToolRequestParams,
  type CallToolResult,
  type InputRequiredResult,
  isInputRequiredResult,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { declaresTasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import type { Client } from '../../agents/client.js';
import type { Answer, Failure, Outcome, Warning } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Job } from '../../contracts/messages/job.js';
import { isSampled, traceIdIn } from '../../contracts/messages/trace.js';
import type { User } from '../../contracts/messages/user.js';
import type { JsonObject } from '../../util/json.js';
import type { Approver } from './approver.js';
import { readCallArguments } from './arguments.js';
import { afterAuthorizing, askToAuthorize, refusalToAuthorize } from './authorization.js';
import { type CallState, callStateIn } from './call-state.js';
import type { Catalogue } from './catalogue.js';
import { isDone, jobIdIn, jobResult, waitFor } from './jobs.js';
import { CALL, FIND, JOB, readCall, readFind, readJob } from './own-tools.js';
import type { RepeatKeys } from './repeats.js';
import { notesOn, resultOf } from './results.js';
import { handleOf } from './tasks.js';

type Result = CallToolResult | InputRequiredResult;

export interface ToolCallNeeds {
  user: User | undefined;
  /** Acts for that user. */
  mesh: Client;
  catalogue: Catalogue;
  repeats: RepeatKeys;
  sessionId?: string;
  /** Only where the connection has an approver's right, and its client can ask a person. */
  approver?: Approver;
  /** Whether the client can send its user to a page. */
  opensUrls: boolean;
}

function approvalAskedBy(answer: Answer): string | undefined {
  const { code, details } = answer.ok ? {} : answer.error;
  return code === 'CONFIRMATION_REQUIRED' && typeof details?.approval_id === 'string'
    ? details.approval_id
    : undefined;
}

const approvalAwaitedBy = (job: Outcome<Job>) =>
  job.ok && !job.data.result ? job.data.approval_id : undefined;

function withNotes(result: Result, warnings: Warning[]): Result {
  if (!isInputRequiredResult(result)) result.content.push(...notesOn(warnings));
  return result;
}

/** One `tools/call`. Whatever goes wrong is a result, which a model can read and act on. */
export class ToolCall {
  /** Set when this request repeats a call, with a person's answer to the question that it asked. */
  readonly #state: CallState | undefined;

  constructor(
    private readonly services: ToolCallNeeds,
    private readonly context: ServerContext,
  ) {
    this.#state = callStateIn(context);
  }

  async answer({ name, arguments: args = {} }: CallToolRequestParams): Promise<Result> {
    const result = await this.#run(readCallArguments(args), (it) => this.#dispatch(name, it));
    return withNotes(result, this.services.approver?.warnings ?? []);
  }

  async #dispatch(name: string, args: JsonObject): Promise<Result> {
    if (name === FIND) return this.#run(readFind(args), (it) => this.#find(it.query, it.top_k));
    if (name === JOB) return this.#run(readJob(args), (it) => this.#job(it.job_id, it.op));
    if (name !== CALL) return this.#call(name, args);

    return this.#run(readCall(args), (it) => this.#call(it.skill, it.input ?? {}, it.decision_id));
  }

  /** Runs a tool if its arguments could be read, and tells the model what was mended in them. */
  async #run<Arguments>(
    read: { ok: true; data: Arguments; warnings: Warning[] } | Failure,
    run: (args: Arguments) => Promise<Result>,
  ): Promise<Result> {
    return read.ok ? withNotes(await run(read.data), read.warnings) : resultOf(read);
  }

  #meta(key: string): string | undefined {
    const value = this.context.mcpReq._meta?.[key];
    return typeof value === 'string' ? value : undefined;
  }

  /** A malformed `traceparent` is ignored, as the W3C standard asks. */
  get #traceparent(): string | undefined {
    const header = this.context.http?.req?.headers.get('traceparent') ?? undefined;
    const traceparent = this.#meta('traceparent') ?? header;
    return traceIdIn(traceparent) ? traceparent : undefined;
  }

  /** Aborts when the client cancels the request or loses its stream. */
  get #gone(): AbortSignal {
    const { mcpReq, http } = this.context;
    return AbortSignal.any([mcpReq.signal, http?.req?.signal ?? mcpReq.signal]);
  }

  async #find(query: string, top_k?: number): Promise<Result> {
    const { mesh, sessionId: session_id } = this.services;
    // A find that names a trace is exported as a span of it.
    const trace_id = isSampled(this.#traceparent) ? traceIdIn(this.#traceparent) : undefined;
    const found = await mesh.find(query, { top_k, session_id, trace_id });
    if (!found.ok) return resultOf(found);

    const offer = mesh.offer(found.data, { format: 'plain', maxTokens: 8000 });
    const skills = offer.tools.map(({ description, parameters }, index) => ({
      skill: offer.skills[index],
      description,
      input_schema: parameters,
    }));

    const data = skills[0]
      ? { decision_id: found.data.decision_id, skills }
      : { skills, suggestion: 'No skill fits. Try other words once, then tell the user.' };
    return resultOf({ ok: true, data });
  }

  async #call(name: string, args: JsonObject, decision_id?: string): Promise<Result> {
    if (this.#state?.job_id) return this.#follow(this.#state.job_id);

    const refusal = refusalToAuthorize(this.context);
    if (refusal) return resultOf(refusal);

    const found = await this.services.catalogue.find(name);
    if (!found.ok) return resultOf(found);

    return this.#invoke(
      found.data.manifest,
      found.data.inputOf(args),
      decision_id,
      this.#state?.key,
    );
  }

  async #invoke(
    manifest: Manifest,
    input: JsonObject,
    decision_id?: string,
    key?: string,
  ): Promise<Result> {
    const { user, mesh, repeats, approver, sessionId: session_id } = this.services;

    const given = this.#meta('skillmesh/idempotency_key');
    const isJobDone = (id: string) => isDone(mesh, id);
    const attempt = given
      ? undefined
      : await repeats.begin({ user, manifest, input, key, isJobDone }, this.#gone);

    const answer = await mesh.invoke(manifest.name, input, {
      session_id,
      decision_id,
      traceparent: this.#traceparent,
      idempotency_key: given ?? (manifest.idempotent ? undefined : attempt?.key),
      // The router makes this the key of an idempotent call that needs one, as when a policy may
      // ask for approval.
      resend_key: attempt?.key,
    });

    if (await approver?.recordAnswer(approvalAskedBy(answer), this.context)) {
      // The repeat needs a new key: if a nested call has asked, this one keeps that as its result.
      attempt?.end({ isStillRunning: false });
      return this.#invoke(manifest, input, decision_id);
    }

    const jobId = manifest.async ? jobIdIn(answer) : undefined;
    const result = jobId
      ? await this.#handOver(jobId)
      : ((await this.#questionFor(answer, attempt?.key)) ??
        resultOf(afterAuthorizing(answer, this.context)));

    attempt?.end({ isStillRunning: !answer.ok && answer.error.details?.running === true, jobId });
    return result;
  }

  /** A client that knows tasks follows the job by itself. For any other, the call waits a while. */
  async #handOver(jobId: string): Promise<Result> {
    if (!declaresTasksExtension(this.context)) return this.#follow(jobId);

    const job = await this.services.mesh.job('get', jobId);
    return job.ok ? handleOf(job.data) : jobResult(jobId, job);
  }

  async #questionFor(answer: Answer, key: string | undefined): Promise<Result | undefined> {
    const { approver, opensUrls } = this.services;

    const toAuthorize = opensUrls && askToAuthorize(answer, key, this.context);
    return toAuthorize || approver?.question(approvalAskedBy(answer), this.context, { key });
  }

  async #job(job_id: string, op: 'wait' | 'get' | 'cancel' = 'wait'): Promise<Result> {
    if (op === 'get') return jobResult(job_id, await this.services.mesh.job(op, job_id));
    // A request that carries a person's answer is a repeat, and its first sending has already
    // cancelled the job.
    if (op === 'cancel' && !this.#state) {
      const job = await this.services.mesh.job(op, job_id);
      if (!job.ok) return resultOf(job);
    }
    return this.#follow(job_id);
  }

  async #follow(jobId: string): Promise<Result> {
    const { mesh, approver } = this.services;
    const wait = () => waitFor(mesh, jobId, this.context);

    let job = await wait();
    if (await approver?.recordAnswer(approvalAwaitedBy(job), this.context)) job = await wait();

    const question = await approver?.question(approvalAwaitedBy(job), this.context, {
      job_id: jobId,
    });
    return question ?? jobResult(jobId, job);
  }
}
