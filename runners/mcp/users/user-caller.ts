import { type Client, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client';
import { failure } from '../../../contracts/errors.js';
import { clip } from '../../../util/text.js';
import { timedOut } from '../../calls/timed-run.js';
import type { Mask } from '../../config/secrets.js';
import { asUser, type RenewToken } from '../../credentials/as-user.js';
import { type Run, unstarted, type Verdict } from '../../host.js';
import type { Access, Caller, Send } from '../mcp-host.js';
import type { McpServer } from '../server.js';
import { causeIn } from '../session.js';
import { DeniedError } from '../transports/denied.js';
import { PausedError } from '../transports/pause.js';
import { denied, fromError, ifPaused } from '../verdicts.js';
import type { UserSession } from './user-session.js';
import { MOST_SESSIONS, type UserSessions } from './user-sessions.js';

const noRoom = () =>
  unstarted(failure('OVERLOADED', `${MOST_SESSIONS} other users have calls at this MCP server.`));

/** Whether a session is as good after this error as before it. */
const isHarmless = (error: unknown) =>
  error instanceof ProtocolError ||
  error instanceof PausedError ||
  (error instanceof DeniedError && error.status !== 401);

/** The HTTP status with which a handshake was refused, if it was. */
const statusIn = (error: unknown): number | undefined =>
  error instanceof AggregateError
    ? error.errors.find((it) => it instanceof SdkHttpError)?.status
    : undefined;

/**
 * Sends each call through a session of its user's own. `server` has the runner's session, which takes
 * no calls. It alone decides whether the server is down, so no user's token can withdraw the tools.
 */
export function userCaller(
  send: Send,
  sessions: UserSessions,
  server: McpServer,
  maskEntry: Mask,
): Caller {
  function notOpened(error: unknown, { pause }: UserSession, mask: Mask): Verdict {
    if (error instanceof DeniedError) return denied(error, mask);

    const refusal = ifPaused(pause);
    if (refusal) return refusal;

    // A server that answers with 4xx is well, and the status tells the breaker so.
    const status = statusIn(error);
    if (!status || status >= 500) server.check();

    const message = `The MCP server opened no session: ${clip(mask(causeIn(error)), 500)}`;
    return unstarted(failure('SKILL_UNAVAILABLE', message, status ? { details: { status } } : {}));
  }

  /** It holds the last session that it has given, until it is released. */
  function accessWith(first: string, renew: RenewToken): Access & { release(): void } {
    let token = first;
    let held: UserSession | undefined;
    let isReleased = false;

    return {
      async reconnect() {
        // A cancellation that the call has stopped waiting for may still ask.
        if (isReleased) return undefined;

        held?.release();
        held = sessions.take(token);
        return held?.client;
      },
      async renewToken() {
        const renewed = await renew();
        if (!renewed.ok) return renewed;

        token = renewed.data;
        return { ok: true, data: sessions.headersFor(token) };
      },
      release() {
        isReleased = true;
        held?.release();
      },
    };
  }

  async function perform(
    client: Client,
    session: UserSession,
    access: Access,
    run: Run,
    mask: Mask,
  ) {
    try {
      return await send(client, run, mask, access);
    } catch (error) {
      if (!run.aborted) {
        if (!isHarmless(error)) session.retire();
        return fromError(error, mask);
      }

      // The session may hang. One with other calls may be merely too busy to answer a check.
      if (session.calls === 1) void session.check();
      return timedOut();
    }
  }

  async function call(run: Run, token: string, mask: Mask, renew: RenewToken): Promise<Verdict> {
    const refusal = ifPaused(sessions.pauseOf(token));
    if (refusal) return refusal;

    const session = sessions.take(token);
    if (!session) return noRoom();

    const access = accessWith(token, renew);
    return run
      .queue(session.client)
      .then(
        (client) => run.begin(() => perform(client, session, access, run, mask)),
        (error) => notOpened(error, session, mask),
      )
      .finally(() => {
        access.release();
        session.release();
      });
  }

  return (run) => asUser(run, maskEntry, (token, mask, renew) => call(run, token, mask, renew));
}
