import { unsafeToRepeat } from '../../contracts/errors.js';
import type { Stage } from './call.js';

/** Whatever a skill says, a call that may have had its effect is never marked `retryable`. */
export const guardEffects: Stage = (next, { manifest }) => {
  if (manifest.idempotent) return next;

  return async (call) => {
    const outcome = await next(call);
    return outcome.ok || !call.started || call.request.dry_run ? outcome : unsafeToRepeat(outcome);
  };
};
