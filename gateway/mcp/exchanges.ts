import type { ServerResponse } from 'node:http';
import type { User } from '../../contracts/messages/user.js';
import { isObject } from '../../util/json.js';
import { SESSION_HEADER } from './session.js';

/** Limits on the streams on which clients listen for changes. */
const MOST_STREAMS = 10_000;
const MOST_STREAMS_OF_A_USER = 100;

/** An HTTP request to `/mcp` whose response is still open. */
export interface Exchange {
  user: User | undefined;
  session: string | null;
  requestId: unknown;
  isListening: boolean;
  /** Frees what serves it when the response closes, the client cancels or the gateway stops. */
  onEnd(free: () => unknown): void;
}

export class Exchanges {
  readonly #open = new Map<Exchange, AbortController>();

  /** Gives nothing if the request would open one stream too many. */
  begin(
    user: User | undefined,
    { method, headers }: Request,
    message: unknown,
    response: ServerResponse,
  ): Exchange | undefined {
    const rpc = isObject(message) ? message : {};
    const isListening = method === 'GET' || rpc.method === 'subscriptions/listen';
    if (isListening && !this.#hasRoomFor(user)) return undefined;

    const end = new AbortController();
    const exchange: Exchange = {
      user,
      session: headers.get(SESSION_HEADER),
      requestId: rpc.id,
      isListening,
      onEnd: (free) => (end.signal.aborted ? free() : end.signal.addEventListener('abort', free)),
    };

    const forget = () => {
      this.#open.delete(exchange);
      end.abort();
    };

    this.#open.set(exchange, end);
    // The client may have gone while its token was being checked.
    if (response.closed) forget();
    else response.once('close', forget);
    return exchange;
  }

  /** Ends a request of the same user and session, if this gateway has it. */
  cancel({ user, session }: Exchange, requestId: unknown): void {
    if (session === null || requestId === undefined) return;

    for (const [it, end] of this.#open) {
      const isOwn = it.session === session && it.user?.id === user?.id;
      if (isOwn && it.requestId === requestId) end.abort();
    }
  }

  endAll(): void {
    for (const end of this.#open.values()) end.abort();
  }

  #hasRoomFor(user: User | undefined): boolean {
    const streams = [...this.#open.keys()].filter((it) => it.isListening);
    const own = user ? streams.filter((it) => it.user?.id === user.id) : [];
    return streams.length < MOST_STREAMS && own.length < MOST_STREAMS_OF_A_USER;
  }
}
