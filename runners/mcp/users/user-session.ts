import { type Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { waitAtMost } from '../../../util/wait-at-most.js';
import type { Service } from '../file/address.js';
import { listTools, openSession, type SessionOptions } from '../session.js';
import { DeniedError } from '../transports/denied.js';
import { type Pause, PausedError } from '../transports/pause.js';

const IDLE_MS = 5 * 60_000;
/** How long the server gets to hear that a session has ended. */
const GOODBYE_MS = 2000;

/** One session with an MCP service, in which every request has the same user's token. */
export class UserSession {
  /** Rejects with the cause if the session cannot be opened. */
  readonly client: Promise<Client>;
  readonly closed: Promise<void>;
  /** The calls that hold it. */
  calls = 0;
  /** A retired session takes no new call, and closes after its last. */
  isRetired = false;
  readonly #stop = new AbortController();
  readonly #options: SessionOptions;
  #idleTimer: NodeJS.Timeout | undefined;
  #isChecking = false;

  constructor(
    service: Service,
    readonly pause: Pause,
  ) {
    const { signal } = this.#stop;
    this.#options = { signal, pause, onListChanged() {}, onOutput() {} };

    this.client = this.#open(service);
    this.client.catch(() => this.retire());
    this.closed = new Promise((resolve) => {
      signal.addEventListener('abort', () => resolve(this.#end()));
    });
  }

  hold(): void {
    this.calls++;
    clearTimeout(this.#idleTimer);
  }

  release(): void {
    if (--this.calls > 0) return;

    if (this.isRetired) this.close();
    else this.#idleTimer = setTimeout(() => this.close(), IDLE_MS).unref();
  }

  /** Closes the session if it is dead. Calls on a broken stream would otherwise wait until they time out. */
  async check(): Promise<void> {
    if (this.#isChecking) return;
    this.#isChecking = true;

    try {
      await listTools(await this.client, this.#options);
      this.#isChecking = false;
    } catch (error) {
      // A token that has just expired is no reason to cut off the calls that it has begun.
      if (error instanceof DeniedError) this.retire();
      else this.close();
    }
  }

  retire(): void {
    this.isRetired = true;
    if (this.calls === 0) this.close();
  }

  close(): void {
    this.isRetired = true;
    clearTimeout(this.#idleTimer);
    this.#stop.abort();
  }

  async #open(service: Service): Promise<Client> {
    // A denial ends the handshake at once. The SDK would reword it, and try the token in other ways.
    const denial = new AbortController();
    const signal = AbortSignal.any([this.#stop.signal, denial.signal]);
    const onDenied = (error: DeniedError) => denial.abort(error);

    try {
      const client = await openSession({ ...service, onDenied }, { ...this.#options, signal });
      client.onclose = () => this.retire();
      client.onerror = (error) => {
        if (!(error instanceof PausedError || error instanceof DeniedError)) void this.check();
      };
      return client;
    } catch (error) {
      throw denial.signal.reason ?? error;
    }
  }

  /**
   * Tells the server, which may otherwise keep the session for as long as it runs. It is not told
   * while a call holds the session, since it would drop that call's task.
   */
  async #end(): Promise<void> {
    const client = await this.client.catch(() => undefined);
    const transport = client?.transport;

    if (transport instanceof StreamableHTTPClientTransport && this.calls === 0) {
      const told = transport.terminateSession().catch(() => {});
      await waitAtMost(told, GOODBYE_MS);
    }
    await client?.close();
  }
}
