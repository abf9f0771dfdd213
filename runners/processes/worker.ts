import type { Outcome } from '../../contracts/answer.js';
import { asInterrupted, failure } from '../../contracts/errors.js';
import { PROFILE_GRACE_MS, type Samples } from '../../contracts/messages/profile.js';
import { readRunResult } from '../../contracts/messages/run-result.js';
import type { RunResult } from '../../contracts/messages/runner.js';
import { tooOld } from '../calls/permit.js';
import { hasTimedOut } from '../calls/timed-run.js';
import { fromProblems } from '../code/verdicts.js';
import {
  type HostServices,
  type Run,
  START_MS,
  TEARDOWN_MS,
  unstarted,
  type Verdict,
} from '../host.js';
import { forwardLine } from '../telemetry/log-relay.js';
import { ChildCall, type Question } from './child-call.js';
import type { ExportedSkill, FromChild, Open, Setup, Start } from './messages.js';
import { type SkillProcess, spawnSkillProcess } from './process.js';
import { isPython } from './python.js';

const errorOf = ({ message, stack }: { message: string; stack: string }) =>
  Object.assign(new Error(message), { stack });

/** One child process that hosts a skill or a file of many, and its calls in flight. */
export class Worker {
  /** Rejects with the cause if the skill cannot be loaded or set up. */
  readonly ready: Promise<void>;
  readonly ended: Promise<void>;
  /** How many pulses the child has sent, if its `Start` asked for them. */
  pulses = 0;
  /** The skills of the file that it was told to open. The list is whole once it is ready. */
  readonly exported: ExportedSkill[] = [];
  readonly isPython: boolean;
  readonly #process: SkillProcess;
  readonly #open = new Map<string, ChildCall>();
  /** What waits for `ready` or `failed`, by the skill's key. The process itself has none. */
  readonly #starting = new Map<string | undefined, (error?: Error) => void>();
  readonly #skillServices = new Map<string | undefined, HostServices>();
  #sampled?: (outcome: Outcome<Samples>) => void;
  #usable = true;
  #isRetired = false;

  constructor(
    start: Start | Open,
    memoryMb: number | undefined,
    private readonly services: HostServices,
  ) {
    this.isPython = isPython(start.file);
    this.#process = spawnSkillProcess({
      start,
      memoryMb,
      onMessage: (message) => this.#receive(message),
      onOutput: (text) => services.log.info({ ...this.#onlyCall(), text }, 'skill_printed'),
    });
    this.#process.send(start);

    const timer = setTimeout(() => this.kill(`was not ready after ${START_MS} ms`), START_MS);
    this.ready = this.#whenStarted().finally(() => clearTimeout(timer));

    this.ended = this.#process.ended.then((cause) => this.#end(cause));
  }

  /** Whether it can take another call. */
  get usable(): boolean {
    return this.#usable;
  }

  /** Sets up one skill of the open file, or rejects with the cause. */
  async setUp(setup: Setup, services: HostServices): Promise<void> {
    if (!this.#usable) throw new Error("The skill's process has ended.");

    this.#skillServices.set(setup.key, services);
    this.#process.send(setup);
    await this.#whenStarted(setup.key);
  }

  tearDown(key: string): void {
    this.#process.send({ op: 'teardown', key });
  }

  run(run: Run, timeout_ms: number): Promise<Verdict> {
    return new Promise((settle) => {
      const call = new ChildCall(run, timeout_ms, settle);
      const begin_by = this.isPython ? call.beginBy : undefined;

      this.#open.set(run.request.id, call);
      this.#process.send({ ...run.request, timeout_ms, begin_by });
    });
  }

  /** A process that is stuck in a loop, or is killed meanwhile, gives none. */
  async profile(duration_ms: number): Promise<Outcome<Samples>> {
    if (this.#sampled) return failure('OVERLOADED', 'A profile of it is being taken already.');

    const silence = failure(
      'EXECUTION_TIMEOUT',
      "The skill's process is stuck, and gave no profile.",
    );
    const timer = setTimeout(() => this.#sampled?.(silence), duration_ms + PROFILE_GRACE_MS);
    this.#process.send({ op: 'sample', duration_ms });

    const outcome = await new Promise<Outcome<Samples>>((resolve) => (this.#sampled = resolve));
    clearTimeout(timer);
    this.#sampled = undefined;
    return outcome;
  }

  /** Asks the skill to stop its work on a call that has been aborted. */
  abort(run: Run): void {
    this.#process.send({ op: 'abort', id: run.request.id, timed_out: hasTimedOut(run) });
  }

  /** Stops waiting for the work of an aborted call, and so retires the process. */
  giveUpOn(run: Run): void {
    const call = this.#open.get(run.request.id);
    if (call) call.isOverdue = true;
    this.#retire('went on long after its call had ended');
  }

  kill(why: string): void {
    this.#usable = false;
    this.#process.kill(why);
  }

  async close(): Promise<void> {
    this.#usable = false;
    this.#process.dismiss();

    const timer = setTimeout(() => this.kill('did not tear down in time'), TEARDOWN_MS);
    await this.ended;
    clearTimeout(timer);
  }

  /** It takes no more calls, and ends once its others have, so that none is cut off half way. */
  #retire(why: string): void {
    if (this.#usable)
      this.services.log.warn({ cause: `A skill ${why}.` }, 'skill_process_replaced');
    this.#usable = false;
    this.#isRetired = true;

    // These have not begun, and the router sends them again.
    for (const [id, { run, isQueued }] of this.#open) {
      if (!isQueued) continue;

      this.abort(run);
      this.#settle({ id, ...tooOld() });
    }
    this.#closeIfSpent();
  }

  #closeIfSpent(): void {
    if (!this.#isRetired || [...this.#open.values()].some((it) => !it.isOverdue)) return;

    this.#isRetired = false;
    void this.close();
  }

  #whenStarted(key?: string): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#starting.set(key, (error) => (error ? reject(error) : resolve()));
    });
  }

  #receive(message: FromChild): void {
    const key = 'key' in message ? message.key : undefined;
    const { log, count, onFiles } = this.#skillServices.get(key) ?? this.services;

    if (message.op === 'ready') this.#starting.get(key)?.();
    else if (message.op === 'exported') this.exported.push(message.skill);
    else if (message.op === 'pulse') this.pulses++;
    else if (message.op === 'stuck') this.#retire('blocks the event loop');
    else if (message.op === 'queued') this.#open.get(message.id)?.noteQueued();
    else if (message.op === 'failed') this.#starting.get(key)?.(errorOf(message));
    else if (message.op === 'log') forwardLine(log, message.line);
    else if (message.op === 'count') count(message.name, message.by);
    else if (message.op === 'files') onFiles?.(message.files);
    else if (message.op === 'progress') this.#open.get(message.id)?.run.progress(message.progress);
    else if (message.op === 'report') this.#open.get(message.id)?.run.report(message.report);
    else if (message.op === 'sampled') this.#sampled?.(message.outcome);
    else if ('parent' in message) void this.#answer(message);
    else if (message.op !== 'refused') this.#settle(message);
    else this.#settle({ id: message.id, ...unstarted(fromProblems(message.problems)) });
  }

  #settle(result: RunResult): void {
    const { outcome, started, context } = readRunResult(result);

    this.#open
      .get(result.id)
      ?.settle(outcome.ok || started ? { ...outcome, context } : unstarted(outcome));
    this.#open.delete(result.id);
    this.#closeIfSpent();
  }

  async #answer(question: Question): Promise<void> {
    const answer =
      (await this.#open.get(question.parent)?.answer(question)) ??
      failure('FORBIDDEN', 'The call that makes this one has ended.');

    this.#process.send({ op: 'answer', id: question.id, answer });
  }

  /**
   * The ids to log with what the child prints. They are known only while it has exactly one call.
   */
  #onlyCall() {
    const [only] = this.#open.size === 1 ? this.#open.values() : [];
    return { trace_id: only?.run.request.trace_id, call_id: only?.run.request.call_id };
  }

  #end(cause: string): void {
    const message = `The skill's process ${cause}.`;
    for (const settle of this.#starting.values()) settle(errorOf({ message, stack: message }));

    if (this.#open.size > 0) {
      this.services.log.error({ ...this.#onlyCall(), cause }, 'skill_process_ended');
    }
    this.#usable = false;
    for (const { settle, isQueued } of this.#open.values())
      settle(isQueued ? tooOld() : asInterrupted(failure('EXECUTION_ERROR', message)));
    this.#open.clear();
    this.#sampled?.(failure('EXECUTION_ERROR', message));
  }
}
