import type { Outcome } from '../contracts/answer.js';
import { jsonCopy } from '../util/json-text.js';
import { briefError, type Effect } from './effects.js';
import type { Evaluator } from './evaluate.js';
import { Halt } from './halt.js';
import { refuseMaskedInput } from './masked-input.js';
import type { Ports, StepRequest, StepResult } from './ports.js';
import { type Report, reportIn, reportOf, withoutReport } from './report.js';
import { filledUndo } from './undo-draft.js';

type CallPorts = Pick<Ports, 'invoke' | 'effects' | 'journal' | 'mayWait' | 'onCall'>;

/**
 * Decides what happens when a job's call fails for a temporary reason, so that the job could wait
 * and retry.
 */
interface WaitPolicy {
  /** True if an `on_error` catches the failure, in which case the job does not wait. */
  isHandled(halt: Halt): boolean;
  /**
   * Records the failure before the job waits, since the call may never be retried, as when the job
   * is cancelled.
   */
  beforeWait(result: StepResult): Promise<void>;
}

function haltOf(label: string, { outcome, effect, isWorkflow }: StepResult): Halt | undefined {
  if (outcome.ok) return undefined;

  const failed = isWorkflow ? withoutReport(outcome) : outcome;
  if (outcome.error.code === 'CANCELLED') return new Halt('cancelled', label, failed);

  const { undoing, not_undone, unknown } = isWorkflow ? reportIn(outcome).counts : {};
  if (undoing || not_undone) return new Halt('stuck', label, failed);
  return new Halt(effect === 'unknown' || unknown ? 'unknown' : 'failed', label, failed);
}

function fromJournal<Data>(label: string, outcome: Outcome<Data>): Data {
  if (outcome.ok) return outcome.data;
  throw new Halt('unsure', label, outcome);
}

/** The calls of one run. With a journal, each is made once, however often the run begins again. */
export class Calls {
  hadEffect = false;
  /** True if a step with effects failed after it had started. No undo covers what it did until then. */
  hadPartialEffect = false;
  #sawMasked = false;
  readonly #inner = new Map<string, Report>();

  constructor(
    private readonly ports: CallPorts,
    private readonly evaluator: Evaluator,
  ) {}

  report(hasSucceeded = false): Report {
    return reportOf(this.ports.effects, { inner: this.#inner, hasSucceeded });
  }

  /**
   * Makes a step's call and returns its output, or throws a `Halt`. A job pauses on a temporary
   * failure, unless `isHandled` is true for it.
   */
  async make(request: StepRequest, isHandled: (halt: Halt) => boolean): Promise<unknown> {
    const note = (result: StepResult) => this.noteEffect(request, result);
    const result = await this.#resultOf(request, { isHandled, beforeWait: note });
    await note(result);

    const { outcome, effect, isWorkflow } = result;
    if (outcome.ok) return outcome.data;

    // An inner workflow that reports effects gives this code only if it has undone them all.
    const isClean = isWorkflow && outcome.error.code === 'AUTHORIZATION_REQUIRED';
    this.hadPartialEffect ||= effect !== 'none' && !isClean;
    throw haltOf(request.label, result);
  }

  /**
   * Records the effect of a step. When a run is replayed, an effect that is already settled stays
   * as it is.
   */
  async noteEffect(
    { label, skill, undo }: Pick<StepRequest, 'label' | 'skill' | 'undo'>,
    { outcome, effect, isWorkflow }: StepResult,
  ): Promise<void> {
    const { effects } = this.ports;
    const before = effects.get(label);
    if (isWorkflow && !outcome.ok) this.#inner.set(label, reportIn(outcome));

    const isOpen = !before || ['sent', 'cleared', 'unknown'].includes(before.state);
    if (!isOpen) return;

    const about = { label, skill, order: effects.nextOrder() };

    if (outcome.ok && (effect !== 'none' || undo)) {
      const filled = undo && filledUndo(undo, outcome.data, this.evaluator);
      const refusal =
        undo && this.#sawMasked && refuseMaskedInput(undo.call.skill, filled?.undo?.input);
      const withheld = refusal && {
        undo: { skill: undo.call.skill },
        error: briefError(refusal.error),
      };

      await effects.set({ ...about, state: 'done', ...(withheld || filled) });
    } else if (!outcome.ok && effect === 'unknown' && !isWorkflow && before?.state !== 'unknown') {
      await effects.set({ ...about, state: 'unknown', error: briefError(outcome.error) });
    } else if (before?.state === 'sent') {
      await effects.set({ ...about, state: 'cleared' });
    }
  }

  /**
   * Undoes these steps, the latest first, and goes on if one undo fails. Returns false if any
   * failed.
   */
  async undo(labels: string[]): Promise<boolean> {
    const { effects, journal } = this.ports;
    let isWhole = true;

    for (const label of labels.splice(0).reverse()) {
      const effect = effects.get(label);
      if (effect?.state === 'done') await effects.set(await this.#undone(effect));
      // Replayed from the journal, so that `onCall` learns of every call of the run.
      else if (effect && journal && this.ports.onCall) await this.#undone(effect);

      isWhole &&= effects.get(label)?.state !== 'not_undone';
    }
    return isWhole;
  }

  async #undone(effect: Effect): Promise<Effect> {
    const { undo, retries } = effect;
    if (!undo) return { ...effect, state: 'no_undo' };
    if (undo.input === undefined) return { ...effect, state: 'not_undone' };

    const label = `${effect.label}.undo`;
    const request = { ...undo, kind: 'undo', label, retries, isCancelled: () => false } as const;
    const result = await this.#resultOf(request, {
      isHandled: () => false,
      beforeWait: async (failed) => {
        if (failed.effect === 'unknown')
          await this.ports.effects.set({ ...effect, isUndoUnknown: true });
      },
    });
    if (result.outcome.ok) return { ...effect, state: 'undone', error: undefined };

    const error = briefError(result.outcome.error);
    const isUndoUnknown = effect.isUndoUnknown || result.effect === 'unknown';
    return { ...effect, state: 'not_undone', error, isUndoUnknown };
  }

  async #resultOf(request: StepRequest, waiting: WaitPolicy): Promise<StepResult> {
    const { journal, onCall } = this.ports;
    const { label, skill } = request;
    const input = onCall && jsonCopy(request.input);

    const known = journal && fromJournal(label, await journal.get(label));
    let result = known ?? (await this.#send(request));
    this.hadEffect ||= result.effect !== 'none';

    if (!known) {
      await this.#pauseIfPending(request, result, waiting);
      if (journal) result = fromJournal(label, await journal.put(label, result));
    }

    const { outcome, effect, isMasked = false } = result;
    this.#sawMasked ||= isMasked;
    onCall?.(label, {
      skill,
      input,
      ...(outcome.ok ? { output: outcome.data } : { error: outcome.error }),
      ...(effect === 'unknown' && { unknown: true }),
    });
    return result;
  }

  /**
   * An idempotent step is sent again after its job has waited or its router has died. If it fails
   * now, the earlier attempt may still have had its effect.
   */
  async #send(request: StepRequest): Promise<StepResult> {
    const earlier = this.ports.effects.get(request.label);
    const isInDoubt = earlier?.state === 'unknown' || earlier?.sent?.isIdempotent;
    const result = await this.ports.invoke({ ...request, followsMasked: this.#sawMasked });

    return isInDoubt && !result.outcome.ok ? { ...result, effect: 'unknown' } : result;
  }

  async #pauseIfPending(
    request: StepRequest,
    result: StepResult,
    { isHandled, beforeWait }: WaitPolicy,
  ): Promise<void> {
    const halt = haltOf(request.label, result);
    if (!halt || !result.pending) return;
    if (result.pending === 'passing' && (!this.ports.mayWait || isHandled(halt))) return;

    if (result.pending === 'passing') await beforeWait(result);
    throw new Halt(result.pending, request.label, halt.failed);
  }
}
