import type { Call } from '../pipeline/call.js';

/**
 * A workflow that waits for another mesh's job is undone once that job has not come back for this
 * long. A job looks every 30 s, and the rest allows for an outage between the two meshes.
 */
export const FORWARDED_JOB_RESUME_MS = 10 * 60 * 1000;

/**
 * Whether the call, or the workflow that it is a step of, is a job in the mesh that has forwarded it.
 * That mesh repeats it under its key for as long as it has to wait.
 */
export function isForwardedJob({ parent, step, request }: Call): boolean {
  if (parent) return step !== undefined && isForwardedJob(parent);
  return Boolean(request.via && request.async && request.idempotency_key);
}
