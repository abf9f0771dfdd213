import { setTimeout as delay } from 'node:timers/promises';
import { type Client, SdkHttpError } from '@modelcontextprotocol/client';
import type { Logger } from '../../bus/logger.js';
import { messageOf, SetupError } from '../../contracts/errors.js';
import { clip } from '../../contracts/text.js';
import type { Entry } from './entry.js';
import { listTools, openSession } from './session.js';

const FIRST_PAUSE_MS = 1000;
const LONGEST_PAUSE_MS = 60_000;
/** A server that has run for this long is started again at once. */
const STEADY_MS = 10_000;
/** Not every server says that its tools have changed, and none says that it hangs. */
const CHECK_MS = 60_000;
const LAST_LINES = 10;

/** Node's `fetch` keeps the real cause one level down. */
export const causeIn = (error: unknown): string =>
  error instanceof Error && error.cause
    ? `${error.message}: ${messageOf(error.cause)}`
    : messageOf(error);

/** A service that limits its rate is up, and a new session would end the calls in flight. */
function unlessRateLimited(error: unknown): void {
  if (!(error instanceof SdkHttpError && error.status === 429)) throw error;
}

/** Keeps one MCP server running, and reports its tools: none while it is down. */
export class McpServer {
  /** Settles after the first attempt to start. */
  readonly started: Promise<unknown>;
  /** Calls in flight. A server that is at work may be too busy to answer a check. */
  calls = 0;
  /** Waits for a start that is under way. Undefined if the server is down. */
  client!: Promise<Client | undefined>;
  readonly #stop = new AbortController();
  readonly #kept: Promise<void>;
  #lastLines: string[] = [];
  #wake = () => {};
  #isLastLife = false;

  constructor(
    private readonly entry: Entry,
    private readonly log: Logger,
    private readonly onTools: (tools: unknown[]) => void,
  ) {
    log.info('mcp_server_starting');
    this.#kept = this.#keep();
    this.started = this.client;
  }

  /** Lists the tools now, and starts afresh if that fails. */
  check(): void {
    this.#wake();
  }

  /** Ctrl-C reaches the server too, and is then no reason for an alarm or a new start. */
  stopRestarting(): void {
    this.#isLastLife = true;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    this.#wake();
    await this.#kept;
  }

  async #keep(): Promise<void> {
    const { signal } = this.#stop;

    for (let pause = 0; !signal.aborted; ) {
      const { error, upMs } = await this.#serve();
      if (signal.aborted || this.#isLastLife) return;

      if (upMs >= STEADY_MS) pause = 0;
      if (upMs === 0) pause ||= FIRST_PAUSE_MS;

      const isFinal = error instanceof SetupError;
      const cause = clip(this.entry.mask(causeIn(error)), 500);
      const output = this.#lastLines.join('\n') || undefined;
      this.log.error(
        { cause, output, retry_in_ms: isFinal ? undefined : pause },
        'mcp_server_down',
      );

      // Without its skills here, calls go to another runner's copy or to a fallback.
      if (pause > 0) this.onTools([]);
      if (isFinal) return;

      if (pause > 0) await delay(pause, undefined, { signal }).catch(() => {});
      pause = Math.min(pause * 2 || FIRST_PAUSE_MS, LONGEST_PAUSE_MS);
    }
  }

  /** One life of the server. Resolves to what ended it. */
  async #serve(): Promise<{ error: unknown; upMs: number }> {
    const { signal } = this.#stop;
    let offer!: (client: Client | undefined) => void;
    let client: Client | undefined;
    let upAt: number | undefined;

    this.client = new Promise((resolve) => (offer = resolve));
    this.#lastLines = [];

    try {
      client = await openSession(this.entry.address, {
        signal,
        onToolsChanged: () => this.check(),
        onOutput: (line) => this.#note(line),
      });
      client.onclose = () => this.check();

      for (let isDue = true; ; ) {
        // Before the list, so that no change can fall between the two.
        const woken = this.#nextCheck();
        signal.throwIfAborted();
        if (!client.transport) throw new Error('it has ended');
        if (isDue) await this.#list(client).catch(upAt ? unlessRateLimited : undefined);

        if (!upAt)
          this.log.info({ mcp_version: client.getServerVersion()?.version }, 'mcp_server_up');
        upAt ??= performance.now();
        offer(client);

        isDue = (await woken) === 'asked' || this.calls === 0;
      }
    } catch (error) {
      offer(undefined);
      this.client = Promise.resolve(undefined);

      await client?.close();
      return { error, upMs: upAt ? performance.now() - upAt : 0 };
    }
  }

  /**
   * The calls on a broken HTTP stream would wait out their time, so an error there brings a check.
   * One that the check itself causes does not, or it would never end.
   */
  async #list(client: Client): Promise<void> {
    client.onerror = undefined;

    try {
      this.onTools(await listTools(client, this.#stop.signal));
    } finally {
      if ('url' in this.entry.address) client.onerror = () => this.check();
    }
  }

  #nextCheck(): Promise<'asked' | 'due'> {
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, CHECK_MS, 'due').unref();

      this.#wake = () => {
        clearTimeout(timer);
        resolve('asked');
      };
    });
  }

  #note(written: string): void {
    const line = clip(this.entry.mask(written), 1000);

    this.#lastLines = [...this.#lastLines, line].slice(-LAST_LINES);
    this.log.debug({ line }, 'mcp_server_output');
  }
}
