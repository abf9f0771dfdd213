import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/client';
import { SetupError } from '../../contracts/errors.js';
import type { Logger } from '../../platform/logger.js';
import { clip } from '../../util/text.js';
import { maskBound } from '../config/bound-values.js';
import type { Entry } from './file/entry.js';
import { causeIn, listTools, openSession, type SessionOptions } from './session.js';
import { Pause, PausedError } from './transports/pause.js';

const FIRST_RESTART_DELAY_MS = 1000;
const LONGEST_RESTART_DELAY_MS = 60_000;
/** A server that has run for this long is started again at once. */
const STEADY_MS = 10_000;
/** How often to list the tools again, since a server may change them without notice, or hang. */
const CHECK_MS = 60_000;
const LAST_LINES = 10;

const NEEDS_OWN_TOKEN =
  "Users' tokens are not used to list the tools. Sign in with `skillmesh login`, or give the entry a token for that in its headers.";
const NEEDS_LOGIN =
  'Sign in with `skillmesh login SERVER --mcp FILE`, and give any scope with --scope.';

/** Keeps one MCP server running, and reports its tools and its client: neither while it is down. */
export class McpServer {
  /** Settles after the first attempt to start. */
  readonly started: Promise<unknown>;
  /** Calls in flight. A server that is at work may be too busy to answer a check. */
  calls = 0;
  /** Waits for a start that is under way. Undefined if the server is down. */
  client!: Promise<Client | undefined>;
  readonly pause: Pause;
  readonly #stop = new AbortController();
  readonly #running: Promise<void>;
  #lastLines: string[] = [];
  #wake = () => {};
  #restartsStopped = false;

  constructor(
    private readonly entry: Entry,
    private readonly log: Logger,
    private readonly onTools: (tools: unknown[], client?: Client) => void,
  ) {
    log.info('mcp_server_starting');
    this.pause = new Pause((status, retry_in_ms) =>
      log.warn({ status, retry_in_ms }, 'mcp_server_paused'),
    );
    entry.account?.onLoginNeeded((scope) =>
      log.warn({ scope, file: entry.account?.file.path, remedy: NEEDS_LOGIN }, 'mcp_login_needed'),
    );
    this.#running = this.#keepRunning();
    this.started = this.client;
  }

  /** Lists the tools now, and starts afresh if that fails. */
  check(): void {
    this.#wake();
  }

  /**
   * Call this when the runner begins to stop. A service manager may kill the server at the same
   * time, and it must not be restarted then.
   */
  stopRestarting(): void {
    this.#restartsStopped = true;
  }

  async close(): Promise<void> {
    this.#stop.abort();
    this.#wake();
    await this.#running;
  }

  async #keepRunning(): Promise<void> {
    const { signal } = this.#stop;

    for (let backoff = 0; !signal.aborted; ) {
      const { error, upMs } = await this.#serve();
      if (signal.aborted || this.#restartsStopped) return;

      if (upMs >= STEADY_MS) backoff = 0;
      if (upMs === 0) backoff ||= FIRST_RESTART_DELAY_MS;

      const isFinal = error instanceof SetupError;
      const waitMs = Math.max(backoff, this.pause.remainingMs);
      const cause = clip(this.entry.mask(causeIn(error)), 500);
      const output = this.#lastLines.join('\n') || undefined;
      const remedy = this.entry.forUsers && /\b40[13]\b/.test(cause) ? NEEDS_OWN_TOKEN : undefined;
      this.log.error(
        { cause, output, remedy, retry_in_ms: isFinal ? undefined : waitMs },
        'mcp_server_down',
      );

      // Withdraw its skills, so that calls go to another runner or a fallback. If the service has
      // asked for a pause they stay, so that callers are told how long to wait.
      if (backoff > 0 && this.pause.remainingMs === 0) this.onTools([]);
      if (isFinal) return;

      if (backoff > 0) await delay(backoff, undefined, { signal }).catch(() => {});
      if (waitMs > 0) await this.pause.over(signal).catch(() => {});
      backoff = Math.min(backoff * 2 || FIRST_RESTART_DELAY_MS, LONGEST_RESTART_DELAY_MS);
    }
  }

  /**
   * Runs the server once, from its start until it fails or stops. Resolves to the error that ended
   * it.
   */
  async #serve(): Promise<{ error: unknown; upMs: number }> {
    const { signal } = this.#stop;
    const options: SessionOptions = {
      signal,
      pause: this.pause,
      onListChanged: () => this.check(),
      onOutput: (line) => this.#note(line),
    };
    let offer!: (client: Client | undefined) => void;
    let client: Client | undefined;
    let upAt: number | undefined;

    this.client = new Promise((resolve) => (offer = resolve));
    this.#lastLines = [];

    try {
      client = await openSession(this.entry.address, options);
      client.onclose = () => this.check();

      for (let isDue = true; ; ) {
        // Start waiting before listing, so that a change during the listing is not missed.
        const woken = this.#nextCheck();
        signal.throwIfAborted();
        if (!client.transport) throw new Error('it has ended');
        if (isDue) await this.#list(client, options);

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
   * Lists the tools. Afterwards, any HTTP transport error triggers a check, or calls on a broken
   * stream would wait until they time out. Errors during the listing do not, or checks would never
   * end.
   */
  async #list(client: Client, options: SessionOptions): Promise<void> {
    client.onerror = undefined;

    try {
      this.onTools(await listTools(client, options), client);
    } finally {
      client.onerror = (error) => {
        if ('url' in this.entry.address && !(error instanceof PausedError)) this.check();
      };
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
    const line = clip(this.entry.mask(maskBound(written)), 1000);

    this.#lastLines = [...this.#lastLines, line].slice(-LAST_LINES);
    this.log.debug({ line }, 'mcp_server_output');
  }
}
