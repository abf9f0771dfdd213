import type { CallToolResult, ServerContext } from '@modelcontextprotocol/server';
import type { Client } from '../../agents/client.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import type { Job } from '../../contracts/messages/job.js';
import { isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { JOB } from './own-tools.js';
import { resultOf } from './results.js';

/** Well within the minute that clients allow a call. */
const WAIT_MS = 25_000;
const POLL_MS = 500;

/** The job that a call to an `async` skill has started. */
export const jobIdIn = (answer: Outcome): string | undefined =>
  answer.ok && isObject(answer.data) && answer.data.job_id ? `${answer.data.job_id}` : undefined;

/** False also if its state cannot be read, since the job may still be running. */
export async function isDone(mesh: Client, jobId: string): Promise<boolean> {
  const job = await mesh.job('get', jobId);
  return job.ok && job.data.state === 'done';
}

/** A job still names its approval for a while after the decision, so this checks that it is pending. */
export async function pendingApprovalOf(mesh: Client, job: Job): Promise<string | undefined> {
  if (!job.approval_id || job.result) return undefined;

  const decision = await mesh.decision(job.approval_id, { timeout_ms: 0 });
  return decision.ok && decision.data.state === 'pending' ? job.approval_id : undefined;
}

export const progressText = ({ progress, state }: Job): string =>
  progress ? toJson(progress) : state;

/**
 * Waits for a job for a limited time, and passes on its progress. Returns early if the job needs a
 * person's approval.
 */
export async function waitFor(
  mesh: Client,
  jobId: string,
  { mcpReq }: ServerContext,
): Promise<Outcome<Job>> {
  const progressToken = mcpReq._meta?.progressToken;
  const deadline = performance.now() + WAIT_MS;
  let told: string | undefined;

  for (let progress = 1; ; progress++) {
    const job = await mesh.job('wait', jobId, { timeout_ms: POLL_MS });
    if (!job.ok || job.data.state === 'done') return job;
    if (mcpReq.signal.aborted || performance.now() > deadline) return job;

    if (await pendingApprovalOf(mesh, job.data)) return job;

    // MCP wants a rising number and a skill's progress has any shape, so that goes in the message.
    const message = progressText(job.data);
    if (progressToken !== undefined && message !== told) {
      const params = { progressToken, progress, message };
      await mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
    }
    told = message;
  }
}

const FOLLOW = `Do not start it again: call ${JOB} with this job_id.`;

/**
 * The error for a job whose status could not be read. It is not retryable, or a model would repeat
 * the call and start a second job.
 */
function statusUnavailable({ error }: Failure, job_id: string): Failure {
  const suggestion = `The job goes on. ${FOLLOW}`;
  return { ok: false, error: { ...error, retryable: false, suggestion, details: { job_id } } };
}

export function jobResult(jobId: string, job: Outcome<Job>): CallToolResult {
  if (!job.ok) return resultOf(job.error.retryable ? statusUnavailable(job, jobId) : job);
  if (job.data.result) return resultOf(job.data.result);

  const first = job.data.approval_id ? 'Tell the user that a person must approve this. ' : '';
  const suggestion = `${first}It is not done yet. ${FOLLOW}`;
  return resultOf({ ok: true, data: { ...job.data, suggestion } });
}
