import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';
import type { Result } from '../pipeline/result.js';

/** A workflow under an idempotency key, which any later call with that key can resume. */
export interface DurableRun {
  readonly id: string;
  /** An earlier call has begun it, with any approval that it needed. */
  readonly isResumed: boolean;
}

export const DURABLE_RUN = new Attachment<DurableRun>();

export const isResumed = (call: Call): boolean => DURABLE_RUN.of(call)?.isResumed === true;

/** Whether the call leaves a durable run that has begun and not ended, here or in another mesh. */
export function isUnfinished({ call, isPaused, attempt }: Result): boolean {
  const run = DURABLE_RUN.of(call);
  return run ? (isPaused ?? run.isResumed) : Boolean(isPaused && attempt?.unfinished);
}
