import type { Dispatcher } from 'undici';
import { dispatcherFor } from '../../platform/outbound.js';

export const MAX_RESPONSE_BYTES = 16 * 1024 * 1024;

/**
 * Idle connections are closed sooner than servers close them, since a call that is sent just as the
 * server closes has an unknown outcome.
 */
const IDLE_MS = 1000;

export interface HttpRequest {
  method: string;
  /** With its query. It is sent as it is, and never parsed again. */
  path: string;
  headers: Record<string, string>;
  body?: Buffer;
}

export interface Reply {
  status: number;
  headers: Record<string, string | undefined>;
  body: Buffer | 'too large' | 'cut off';
}

export interface NoReply {
  /** False if there never was a connection, so that the service cannot have seen the request. */
  connected: boolean;
  /** A code such as ECONNREFUSED. The error's message would quote the address. */
  cause: string;
}

function noReply({ code = 'unknown', message }: NodeJS.ErrnoException, connected: boolean) {
  // undici tells of a proxy's refusal only in the message.
  const [, status] = /^Proxy .*\((\d{3})\)/.exec(message) ?? [];
  if (status) return { connected: false, cause: `HTTP ${status} from the proxy` };

  return { connected, cause: code === 'UND_ERR_SOCKET' ? 'ECONNRESET' : code };
}

/** Sends requests to one origin. It sends each of them once, and follows no redirect. */
export class Sender {
  private constructor(
    readonly origin: string,
    private readonly dispatcher: Dispatcher,
  ) {}

  static async to(origin: string): Promise<Sender> {
    const options = { keepAliveTimeout: IDLE_MS, keepAliveMaxTimeout: IDLE_MS };
    return new Sender(origin, await dispatcherFor(new URL(origin), options));
  }

  send(request: HttpRequest, signal: AbortSignal): Promise<Reply | NoReply> {
    return new Promise((resolve) => {
      let connection: Dispatcher.DispatchController | undefined;
      let head: Omit<Reply, 'body'> | undefined;
      const chunks: Buffer[] = [];
      let bytes = 0;

      function end(reply: Reply | NoReply) {
        signal.removeEventListener('abort', abort);
        resolve(reply);
      }

      function abort() {
        end({ connected: Boolean(connection), cause: 'ABORT_ERR' });
        connection?.abort(new Error('aborted'));
      }
      signal.addEventListener('abort', abort);

      // undici's own timeouts are off, so that only the call's deadline applies.
      const options = { ...request, origin: this.origin, headersTimeout: 0, bodyTimeout: 0 };

      this.dispatcher.dispatch(options, {
        // This comes once there is a connection, and before the first byte is written.
        onRequestStart(controller) {
          connection = controller;
          if (signal.aborted) abort();
        },

        onResponseStart(_, status, headers) {
          if (status < 200) return;

          const joined = Object.entries(headers).map(([name, it]) => [
            name,
            [it].flat().join(', '),
          ]);
          head = { status, headers: Object.fromEntries(joined) };
        },

        onResponseData(controller, chunk) {
          bytes += chunk.length;
          if (bytes <= MAX_RESPONSE_BYTES) chunks.push(chunk);
          else controller.abort(new Error('too large'));
        },

        onResponseEnd: () => head && end({ ...head, body: Buffer.concat(chunks) }),

        onResponseError(_, error) {
          const body = bytes > MAX_RESPONSE_BYTES ? 'too large' : 'cut off';
          end(head ? { ...head, body } : noReply(error, Boolean(connection)));
        },
      });
    });
  }

  close(): Promise<void> {
    return this.dispatcher.destroy();
  }
}
