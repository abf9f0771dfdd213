import type { Bus } from '../../bus/connection.js';
import { tooLarge } from '../../bus/messages.js';
import { NEW, Store, until } from '../../bus/store.js';
import { MOST_QUEUED, WorkQueue } from '../../bus/work-queue.js';
import type { Settlement } from '../../contracts/admin-messages.js';
import type { Invocation } from '../../contracts/agent-messages.js';
import type { Answer, Outcome } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import type { Emit } from '../../contracts/events.js';
import { randomHex } from '../../contracts/ids.js';
import { type Job, JobRequest, LONGEST_WAIT_MS } from '../../contracts/job-messages.js';
import { jsonSize } from '../../contracts/json.js';
import { reader } from '../../contracts/schema/reader.js';
import { conflict, fingerprintOf } from '../keys/key-record.js';
import { type Call, traceparentOf } from '../pipeline/call.js';

const STORE = { name: 'skillmesh_jobs', ttlMs: 7 * 24 * 60 * 60 * 1000 };

/** How long accepting a job may take, and room for the rest of a record or an item. */
const STORING_MS = 10_000;
const RECORD_BYTES = 1024;

/** What waits in the queue. The job's id is also that of the idempotency key it runs under. */
export interface JobItem {
  job_id: string;
  agent: string;
  /** For a job that a skill started, whose rights it has. */
  owner?: string;
  request: Invocation;
}

export interface JobRecord extends Job {
  agent: string;
  trace_id: string;
  fingerprint: string;
  accepted_at: number;
  /** The one that it began with. */
  version?: string;
  /** An attempt may be under way, which its worker must stop. */
  cancelling?: boolean;
  /** How often a run ended without a word from its runner. */
  losses?: number;
  /** A workflow that waits between two steps. Only its worker can end it, by undoing them. */
  begun?: boolean;
}

const readRequest = reader(JobRequest, 'the request');
export const storeAway = () => failure('SKILL_UNAVAILABLE', 'Jobs cannot be reached just now.');

/** Jobs as their agents see them. The queue says that one is due, and its record what became of it. */
export class Jobs {
  readonly store: Store<JobRecord>;
  readonly queue: WorkQueue<JobItem>;

  constructor(
    private readonly bus: Bus,
    private readonly emit: Emit,
  ) {
    this.store = new Store(bus, STORE);
    this.queue = new WorkQueue(bus);
  }

  /** Each step may be repeated, so a call that is sent again finishes what the first began. */
  async accept(call: Call): Promise<Outcome> {
    const { agent, traceId: trace_id, keyId: job_id = randomHex() } = call;
    const {
      skill,
      version,
      timeout_ms,
      session_id,
      task_id,
      idempotency_key = job_id,
    } = call.request;

    const request = {
      skill,
      version,
      timeout_ms,
      session_id,
      task_id,
      idempotency_key,
      trace_id,
      traceparent: traceparentOf(call),
      input: JSON.parse(call.sentInput),
    };
    const item = { job_id, agent, owner: call.parent?.skill?.manifest.owner, request };
    const [bytes, room] = [jsonSize(item), this.bus.maxPayload - RECORD_BYTES];
    if (bytes > room) return tooLarge('The job', bytes, room);

    const deadline = performance.now() + STORING_MS;
    const [fingerprint, accepted_at] = [fingerprintOf(call), Date.now()];
    const fresh: JobRecord = {
      job_id,
      skill,
      state: 'queued',
      agent,
      trace_id,
      fingerprint,
      accepted_at,
    };

    const stored = await this.store.update(
      job_id,
      (known) => (known ? undefined : fresh),
      deadline,
      NEW,
    );
    if (!stored?.value) return storeAway();
    if (stored.value.fingerprint !== fingerprint) return conflict();

    // The queue drops an id that it has just seen, and a key that was freed may name a new job.
    const once = `${job_id}.${stored.value.accepted_at}`;
    const added =
      stored.value.state === 'queued' ? await this.queue.add(once, item, deadline) : 'stored';
    if (added === 'unsure') {
      return failure('OUTCOME_UNKNOWN', 'The job may or may not have been queued.', {
        details: { job_id },
      });
    }
    if (added === 'full' && stored.written) {
      await this.store.update(job_id, (known) => (known?.state === 'queued' ? null : undefined));
    }
    if (added === 'full')
      return failure('OVERLOADED', `The queue is full; it holds ${MOST_QUEUED} jobs.`, {
        retry_after_ms: 10_000,
      });

    if (stored.written) this.emit({ type: 'job.queued', job_id, trace_id, agent, skill });
    return { ok: true, data: { job_id } };
  }

  /** Ends a job unless it has ended or `when` objects. Undefined if the store is away. */
  async finish(id: string, answer: Answer, when = (_record: JobRecord) => true) {
    const [bytes, room] = [jsonSize(answer), this.bus.maxPayload - 2 * RECORD_BYTES];
    const result = bytes > room ? tooLarge('The job ran, but its result', bytes, room) : answer;
    const ending = { state: 'done', result, progress: undefined, waiting_for: undefined } as const;

    const stored = await this.store.update(id, (it) =>
      it && it.state !== 'done' && when(it) ? { ...it, ...ending } : undefined,
    );

    if (stored?.written && stored.value) {
      const { trace_id, agent, skill } = stored.value;
      this.emit({
        type: 'job.done',
        job_id: id,
        trace_id,
        agent,
        skill,
        error_code: result.ok ? undefined : result.error.code,
      });
    }
    return stored;
  }

  /** Gives a job that has failed the result that an operator found, or frees its key for a new one. */
  async settle({ key_id, outcome, data = null }: Settlement): Promise<void> {
    function settled(job: JobRecord | undefined): JobRecord | null | undefined {
      if (!job?.result || job.result.ok) return undefined;

      const { error: _error, ...about } = job.result;
      const result = { ...about, ok: true, data } as Answer;
      return outcome === 'happened' ? { ...job, result } : null;
    }

    await this.store.update(key_id, settled, performance.now() + STORING_MS);
  }

  async forAgent(body: unknown, agent: string): Promise<Outcome<Job>> {
    const request = readRequest(body);
    if (!request.ok) return request;

    const { op, job_id, timeout_ms = LONGEST_WAIT_MS } = request.data;
    if (op === 'cancel') await this.#cancel(job_id, agent);

    let latest: Outcome<Job> = storeAway();
    await until(
      op === 'wait' ? performance.now() + Math.min(timeout_ms, LONGEST_WAIT_MS) : 0,
      async () => {
        latest = await this.#get(job_id, agent);
        return latest.ok && latest.data.state !== 'done' ? undefined : true;
      },
    );
    return latest;
  }

  async #get(job_id: string, agent: string): Promise<Outcome<Job>> {
    const stored = await this.store.get(job_id);
    if (!stored) return storeAway();
    if (stored.value?.agent !== agent)
      return failure('JOB_NOT_FOUND', `${agent} has no job ${job_id}.`);

    const { skill, state, waiting_for, approval_id, progress, result } = stored.value;
    return { ok: true, data: { job_id, skill, state, waiting_for, approval_id, progress, result } };
  }

  async #cancel(id: string, agent: string): Promise<void> {
    const mark = (it?: JobRecord) =>
      it?.agent === agent && it.state !== 'done' ? { ...it, cancelling: true } : undefined;

    const marked = await this.store.update(id, mark, performance.now() + LONGEST_WAIT_MS);
    if (marked?.written)
      await this.finish(id, cancelled(), ({ state, begun }) => state !== 'running' && !begun);
  }
}
