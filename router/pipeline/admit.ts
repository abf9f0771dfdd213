import { failure } from '../../contracts/errors.js';
import type { Handler } from './call.js';

const MOST_OPEN_CALLS = 50_000;

/** Turns away requests that could not be read, and those past what one router may hold. */
export function admit(next: Handler): Handler {
  let open = 0;

  return async (call) => {
    if (call.refusal) return call.refusal;

    if (open >= MOST_OPEN_CALLS) {
      const message = `This router already holds ${MOST_OPEN_CALLS} calls.`;
      return failure('OVERLOADED', message, { retry_after_ms: 1000 });
    }

    open++;
    try {
      return await next(call);
    } finally {
      open--;
    }
  };
}
