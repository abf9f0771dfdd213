import { failure } from '../../contracts/errors.js';
import type { Stage } from '../pipeline/call.js';
import type { Rates } from './rates.js';

/** The allowance belongs to the name, so a new version brings no second one. */
export const rateLimit: Stage<{ rates: Rates }> = (
  next,
  { manifest: { name, rate_limit } },
  { rates },
) => {
  if (!rate_limit) return next;
  const { per_second, per_team } = rate_limit;

  return async (call) => {
    const team = per_team ? call.rights.team : undefined;
    const retry_after_ms = await rates.take(team ? `${name}/${team}` : name, per_second);
    if (retry_after_ms === 0) return next(call);

    const message = `${name} takes ${per_second} calls a second${team ? ` from the team ${team}` : ''}.`;
    return failure('RATE_LIMITED', message, { retry_after_ms });
  };
};
