import { failure } from '../contracts/errors.js';
import { callOf, type Step, type StepCall } from '../contracts/workflow/workflow.js';
import { jsonSize } from '../util/json.js';
import type { Calls } from './calls.js';
import { runConcurrently } from './concurrently.js';
import type { Evaluator } from './evaluate.js';
import { asHalt, Halt, workflowFault } from './halt.js';
import type { Ports, StepRequest } from './ports.js';
import type { Scope } from './scope.js';
import { detailsForOnError } from './unmasked.js';

const MOST_ITEMS = 10_000;
const MOST_STEPS_RUN = 100_000;
const MOST_RESULT_BYTES = 64 * 2 ** 20;
const DEFAULT_CONCURRENCY = 8;

/** Where in a run a step stands. */
export interface Frame {
  scope: Scope;
  /** Such as `pages[3]`, inside a `for_each`. */
  within: string | undefined;
  /** The labels of the steps that have had an effect, the earliest first. */
  effects: string[];
  isCancelled(): boolean;
  abort(): void;
  isHandled(halt: Halt): boolean;
}

const labelOf = ({ id, fail, when }: Step, { within }: Frame) =>
  [within, id ?? fail?.code ?? when].filter(Boolean).join('.');

/**
 * Walks a workflow's steps. Cancelling makes calls fail but never skips one, so a replayed run
 * reaches every call that it made before, and can undo it.
 */
export class Run {
  #steps = 0;
  #bytes = 0;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly calls: Calls,
    private readonly ports: Ports,
    private readonly undo: (labels: string[], cause: Halt) => Promise<boolean>,
  ) {}

  /** Gives the result of the last step that had one. */
  async sequence(steps: Step[], frame: Frame): Promise<unknown> {
    let last: unknown;

    for (const step of steps) {
      const result = await this.#step(step, frame);
      if (result !== undefined) last = result;
    }
    return last;
  }

  async #step(step: Step, frame: Frame): Promise<unknown> {
    const { id, when, else: otherwise = [] } = step;
    const label = labelOf(step, frame);
    let result: unknown;

    while (when && this.evaluator.isOverdrawn) await this.#waitForBudget(label);

    if (when && !this.evaluator.holds(when, frame.scope, label)) {
      result = await this.sequence(otherwise, frame);
      // The last `else` step has the same id, and has already stored this result.
      if (id && otherwise.at(-1)?.id === id && frame.scope.task[id] === result) return result;
    } else {
      result = await ('for_each' in step
        ? this.#forEach(step, frame, label)
        : this.#actWithOnError(step, frame, label));
    }
    if (!id || result === undefined) return result;

    frame.scope.task[id] = result;
    if (!frame.within) await this.ports.onResult?.(id, result);
    return result;
  }

  #forEach(step: Step, frame: Frame, label: string): Promise<unknown[]> {
    const items = this.evaluator.fill(step.for_each, frame.scope, label) ?? [];

    if (!Array.isArray(items)) throw workflowFault(label, 'for_each gives no list');
    if (items.length > MOST_ITEMS) throw tooMuch(label, `${MOST_ITEMS} items in a list`);

    return runConcurrently(
      items,
      step.concurrency ?? DEFAULT_CONCURRENCY,
      frame,
      (item, index, lane) => {
        const scope = { ...frame.scope, task: { ...frame.scope.task }, item, index };
        const within = `${label}[${index}]`;
        return this.#actWithOnError(step, { ...lane, scope, within }, within);
      },
    );
  }

  #actWithOnError(step: Step, frame: Frame, label: string): Promise<unknown> {
    return step.on_error ? this.#withBranch(step, frame, label) : this.#act(step, frame, label);
  }

  /** What the step had done before it failed is undone before its branch runs. */
  async #withBranch(step: Step, frame: Frame, label: string): Promise<unknown> {
    const effects: string[] = [];
    const isHandled = (halt: Halt) => halt.isCaughtBy(step) || frame.isHandled(halt);

    try {
      return await this.#act(step, { ...frame, effects, isHandled }, label);
    } catch (thrown) {
      const halt = asHalt(thrown);
      if (!halt.isCaughtBy(step)) throw halt;
      if (!(await this.undo(effects, halt))) throw new Halt('stuck', halt.label, halt.failed);

      const { code, message } = halt.failed.error;
      const details = detailsForOnError(halt.failed.error.details);
      const scope = { ...frame.scope, error: { code, message, details, step: halt.label } };
      return await this.sequence(step.on_error?.steps ?? [], { ...frame, scope });
    } finally {
      for (const effect of effects) frame.effects.push(effect);
    }
  }

  async #act(step: Step, frame: Frame, label: string): Promise<unknown> {
    const { steps, parallel, fail } = step;
    if (++this.#steps > MOST_STEPS_RUN) throw tooMuch(label, `${MOST_STEPS_RUN} steps`);
    while (this.evaluator.isOverdrawn) await this.#waitForBudget(label);

    if (steps) return this.sequence(steps, frame);
    if (parallel)
      return runConcurrently(parallel, Infinity, frame, (it, _, lane) => this.#step(it, lane));

    if (fail) {
      const { message, suggestion } = this.evaluator.fill(fail, frame.scope, label) as typeof fail;
      const options = { suggestion: suggestion && `${suggestion}` };
      throw new Halt('failed', label, failure(fail.code, `${message}`, options));
    }

    const call = callOf(step);
    const result = call
      ? await this.#call(step, call, frame, label)
      : this.evaluator.fill(step.value, frame.scope, label);

    this.#bytes += jsonSize(result);
    if (this.#bytes > MOST_RESULT_BYTES) throw tooMuch(label, '64 MiB of results');
    return result;
  }

  /**
   * Waits for the expressions' time budget, so that steps without calls cannot starve the router's
   * other work.
   */
  async #waitForBudget(label: string): Promise<void> {
    if (!this.ports.isPastDeadline()) return this.evaluator.waitForBudget();

    const message = "The workflow's conditions and templates have used up its time.";
    throw new Halt('failed', label, failure('EXECUTION_TIMEOUT', message));
  }

  async #call({ id = '', undo }: Step, call: StepCall, frame: Frame, label: string) {
    const { scope, isCancelled } = frame;

    const request: StepRequest = {
      ...call,
      input: this.evaluator.fill(call.input, scope, label) ?? {},
      kind: undo ? 'undoable' : 'plain',
      undo: undo && { id, call: undo, scope },
      label,
      isCancelled,
    };
    const output = await this.calls.make(request, frame.isHandled);

    scope.task[id] = output;
    if (this.ports.effects.get(label)) frame.effects.push(label);
    return output;
  }
}

const tooMuch = (label: string, limit: string) =>
  new Halt('failed', label, failure('PAYLOAD_TOO_LARGE', `A run can have at most ${limit}.`));
