import { setTimeout as delay } from 'node:timers/promises';
import {
  type Client,
  ProtocolError,
  ProtocolErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { isObject } from '../../util/json.js';
import { waitAtMost } from '../../util/wait-at-most.js';
import type { Run } from '../host.js';
import type { Access } from './mcp-host.js';
import { causeIn } from './session.js';
import { askAbout, readTask, type Task, type TaskHandle } from './task-messages.js';
import { TaskSession } from './task-session.js';
import { DeniedError } from './transports/denied.js';
import { LaterRoundError } from './transports/later-rounds.js';
import { PausedError } from './transports/pause.js';

const DEFAULT_POLL_MS = 1000;
const SHORTEST_POLL_MS = 100;
const LONGEST_POLL_MS = 5 * 60_000;
/** How long a server may leave polls unanswered, not counting a pause that it has asked for. */
const LONGEST_OUTAGE_MS = 2 * 60_000;
/** How long a call that has ended waits for its server to hear of that. */
export const CANCEL_MS = 400;

/** Whether asking again would get the same answer: the task is unknown, or the token is refused. */
const isFinal = (error: unknown): boolean =>
  error instanceof DeniedError ||
  error instanceof LaterRoundError ||
  (error instanceof ProtocolError && error.code !== ProtocolErrorCode.InternalError);

const hasEnded = ({ status }: Task) => status !== 'working' && status !== 'input_required';

/**
 * A task that a call has created, and which may therefore have had its effect. Only the polls are
 * ever repeated. If it is lost, the error is a `LaterRoundError`, which promises nothing.
 */
export class ServerTask {
  #pollMs = DEFAULT_POLL_MS;
  readonly #session: TaskSession;

  constructor(
    private readonly handle: TaskHandle,
    client: Client,
    access: Access,
    private readonly run: Run,
  ) {
    this.#session = new TaskSession(client, access, (other) => this.#recognise(other));
  }

  /** Resolves when the task has ended or needs input. One that has not ended by then is cancelled. */
  async follow(onStatus: (message: string) => void): Promise<Task> {
    let task: Task | undefined;

    try {
      for (let told: string | undefined; ; await this.#wait(this.#pollMs)) {
        task = await this.#persist((client) => this.#poll(client, this.run.signal));
        if (task.status !== 'working') return task;

        if (task.statusMessage && task.statusMessage !== told) onStatus(task.statusMessage);
        told = task.statusMessage;
      }
    } finally {
      if (!task || !hasEnded(task)) await this.#cancel();
    }
  }

  /** The tool's result, for a task that has completed or failed. Rejects as the call would have. */
  async resultOf({ status, statusMessage, result, error }: Task): Promise<unknown> {
    if (status === 'completed' && result !== undefined) return result;
    if (error) throw new ProtocolError(error.code, error.message);

    const fetched = await this.#persist((client) =>
      askAbout(client, 'tasks/result', this.handle.taskId, this.run.signal).catch((error) => {
        if (status === 'failed' && error instanceof ProtocolError) return error;
        throw error;
      }),
    );

    // A server often keeps the reason in the status alone, and says here that there is no result.
    if (fetched instanceof ProtocolError) {
      throw new ProtocolError(fetched.code, statusMessage ?? fetched.message);
    }
    return status === 'failed' && isObject(fetched) ? { ...fetched, isError: true } : fetched;
  }

  close(): Promise<void> {
    return this.#session.close();
  }

  async #poll(client: Client, signal?: AbortSignal): Promise<Task> {
    const read = readTask(await askAbout(client, 'tasks/get', this.handle.taskId, signal));
    if (!read.ok) throw new LaterRoundError(`${this.#name} is not valid: ${read.error.message}`);

    const askedMs = read.data.pollIntervalMs ?? read.data.pollInterval ?? DEFAULT_POLL_MS;
    this.#pollMs = Math.min(Math.max(askedMs, SHORTEST_POLL_MS), LONGEST_POLL_MS);
    return read.data;
  }

  /** Repeats a request until it is answered. */
  async #persist<Result>(ask: (client: Client) => Promise<Result>): Promise<Result> {
    for (let giveUpAt = performance.now() + LONGEST_OUTAGE_MS; ; ) {
      try {
        return await this.#session.use(ask);
      } catch (error) {
        if (this.run.aborted || isFinal(error) || performance.now() > giveUpAt) {
          throw this.#lost(error);
        }

        const pauseMs = error instanceof PausedError ? error.retryAfterMs : 0;
        giveUpAt += pauseMs;
        await this.#wait(Math.max(this.#pollMs, pauseMs));
      }
    }
  }

  /** A server that numbers its tasks may have given this id to another since it restarted. */
  async #recognise(client: Client): Promise<void> {
    // It has no signal, since a call that is aborted still needs a session to cancel its task.
    const { createdAt } = await this.#poll(client);
    if (createdAt !== this.handle.createdAt) throw new LaterRoundError(`${this.#name} is gone`);
  }

  #wait(ms: number): Promise<void> {
    return delay(ms, undefined, { signal: this.run.signal });
  }

  get #name(): string {
    return `its task ${this.handle.taskId}`;
  }

  #lost(error: unknown): LaterRoundError {
    if (error instanceof LaterRoundError) return error;

    const hasStatus = error instanceof DeniedError || error instanceof SdkHttpError;
    const cause = `${this.#name} could not be read: ${causeIn(error)}`;
    return new LaterRoundError(cause, hasStatus ? error.status : undefined);
  }

  async #cancel(): Promise<void> {
    const told = this.#session.use((client) =>
      askAbout(client, 'tasks/cancel', this.handle.taskId),
    );
    await waitAtMost(told, CANCEL_MS).catch(() => {});
  }
}
