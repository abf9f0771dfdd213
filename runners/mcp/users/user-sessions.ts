import { withToken } from '../../credentials/token-headers.js';
import type { Service } from '../file/address.js';
import { Pause } from '../transports/pause.js';
import { UserSession } from './user-session.js';

export const MOST_SESSIONS = 256;

/**
 * The users' sessions with one service. A session belongs to a token, since a runner is not told who
 * the user is. So a refreshed token gets a new session, and a revoked one's is never used again.
 */
export class UserSessions {
  /** The least recently used comes first. */
  readonly #byToken = new Map<string, UserSession>();
  /** Also has those that are retired, but not yet closed. */
  readonly #open = new Set<UserSession>();

  constructor(private readonly service: Service) {}

  /** The pause that the service has asked of this token, if any. */
  pauseOf(token: string): Pause | undefined {
    return this.#byToken.get(token)?.pause;
  }

  /** The token's session, which the caller must release. Undefined if there is no room for one. */
  take(token: string): UserSession | undefined {
    const known = this.#byToken.get(token);
    if (!known && !this.#makeRoom()) return undefined;

    const session = known && !known.isRetired ? known : this.#start(token, known?.pause);
    this.#byToken.delete(token);
    this.#byToken.set(token, session);

    session.hold();
    return session;
  }

  headersFor(token: string): Service['headers'] {
    return withToken(this.service.headers, token);
  }

  async close(): Promise<void> {
    for (const session of this.#open) session.close();
    await Promise.all([...this.#open].map((session) => session.closed));
  }

  #start(token: string, pause = new Pause()): UserSession {
    const headers = this.headersFor(token);
    const session = new UserSession({ ...this.service, headers }, pause);
    this.#open.add(session);

    void session.closed.then(() => {
      this.#open.delete(session);
      // A pause outlasts its session.
      const isForgotten = this.#byToken.get(token) === session && pause.remainingMs === 0;
      if (isForgotten) this.#byToken.delete(token);
    });
    return session;
  }

  #makeRoom(): boolean {
    if (this.#byToken.size < MOST_SESSIONS) return true;

    for (const [token, session] of this.#byToken) {
      if (session.calls > 0) continue;

      session.close();
      return this.#byToken.delete(token);
    }
    return false;
  }
}
