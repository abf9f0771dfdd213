import type { FetchLike } from '@modelcontextprotocol/client';
import { messageOf } from '../../../contracts/errors.js';
import { DeniedError } from './denied.js';
import { PausedError } from './pause.js';

/** Thrown if a call's later round gets no result. `status` is that of the refusal, if there was one. */
export class LaterRoundError extends Error {
  constructor(
    cause: string,
    readonly status?: number,
  ) {
    super(`it had begun the call, but then: ${cause}`);
  }
}

/** A server may answer a call with a `requestState`, and the SDK then sends the call again with it. */
const isLaterRound = (body: unknown): boolean =>
  typeof body === 'string' &&
  body.includes('"requestState"') &&
  JSON.parse(body).params?.requestState !== undefined;

/**
 * A refusal such as 401 says that nothing was done, so the call may be repeated. That does not hold
 * once an earlier round has run, so a later round's refusal becomes an error that promises nothing.
 */
export const withLaterRounds =
  (fetch: FetchLike): FetchLike =>
  async (url, init) => {
    if (!isLaterRound(init?.body)) return fetch(url, init);

    const response = await fetch(url, init).catch((error) => {
      const isRefusal = error instanceof DeniedError || error instanceof PausedError;
      throw new LaterRoundError(messageOf(error), isRefusal ? error.status : undefined);
    });
    // The SDK follows a redirect itself.
    if (response.status < 400) return response;

    await response.body?.cancel().catch(() => {});
    throw new LaterRoundError(`it answered HTTP ${response.status}`, response.status);
  };
