import { setTimeout as delay } from 'node:timers/promises';
import { lifetimeOf } from '../../bus/storage/table.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { steadyNow } from '../../util/clock.js';
import { Calls } from '../../workflows/calls.js';
import { type Effect, Effects } from '../../workflows/effects.js';
import { Evaluator } from '../../workflows/evaluate.js';
import { asHalt } from '../../workflows/halt.js';
import type { StepRequest } from '../../workflows/ports.js';
import { withReport } from '../../workflows/report.js';
import { type SnapshotState, snapshotOf, withSnapshot } from '../context/snapshot.js';
import { KEY_STORE } from '../keys/key-record.js';
import { type Call, callWith } from '../pipeline/call.js';
import { readCall } from '../pipeline/read-call.js';
import { MATCHES, sureMatch } from '../policies/matches.js';
import { masksNamed } from '../policies/policies.js';
import { takeQuotes, withQuotes } from '../secrets/quotes.js';
import { withSecrets } from '../secrets/secrets.js';
import { type LastWordNeeds, lastWordOn } from './last-word.js';
import { undoPatiently } from './patient-undo.js';
import type { RunLease } from './run-lease.js';
import { type RunRecord, snapshotKey } from './run-record.js';
import { type StepNeeds, stepCaller } from './step-call.js';
import { writeResult } from './step-results.js';

export type TakeoverNeeds = StepNeeds & LastWordNeeds;

const LOOK_AGAIN_MS = 500;

/** The keys of a run that nobody has held for this long may have expired. */
const KEYS_LAST_MS = lifetimeOf(KEY_STORE.name) / 2;

const ORPHANED = {
  code: 'WORKFLOW_FAILED',
  message: 'The run was interrupted and nobody resumed it, so it was given up.',
};

/** A run that has been taken over can only fail. */
export const givenUp = (record: RunRecord): RunRecord => ({
  ...record,
  state: 'undoing',
  ...(record.state === 'running' && { orphaned: true, error: record.error ?? ORPHANED }),
});

/** Stands in for the call that began the run, so that its undos have the same user, keys, trace, masks and context. */
function parentOf(
  record: RunRecord,
  snapshot: SnapshotState | undefined,
  { teams, policies }: StepNeeds,
): Call {
  const { skill, version, session_id, task_id, trace_id, agent, owner } = record;
  const data = { skill, version, session_id, task_id, trace_id };
  const user = record.user === undefined ? undefined : { id: record.user, groups: record.groups };

  const read = readCall({ ok: true, data }, { agent, user }, teams.ofOwner(owner));
  const masked = MATCHES.attach(read, masksNamed(record.masks ?? [], policies).map(sureMatch));
  const call = callWith(withSecrets(masked, record.secrets), { callId: record.run_id });
  return snapshot ? withSnapshot(call, snapshot) : call;
}

const leftToOperator = (effect: Effect, message: string): Effect => ({
  ...effect,
  state: 'not_undone',
  error: { code: 'WORKFLOW_FAILED', message },
});

/** A run in the hands of a router that did not begin it. It needs neither the manifest nor the journal. */
export class Takeover {
  readonly effects: Effects;
  readonly #calls: Calls;
  readonly #parent: Call;

  private constructor(
    private readonly lease: RunLease,
    snapshot: SnapshotState | undefined,
    private readonly services: TakeoverNeeds,
  ) {
    const { record } = lease;
    const { skill: name, version, owner, run_id: runId } = record;
    const callStep = stepCaller({ name, version, owner }, services);

    this.#parent = parentOf(record, snapshot, services);
    this.effects = new Effects(async (effect) => {
      await lease.save(withQuotes(this.#parent, effect));
      lease.note({ counts: this.effects.counts(record.hasSucceeded) });
    });

    const invoke = (request: StepRequest) =>
      undoPatiently(() => callStep(this.#parent, request, { runId }), {
        lease,
        stopping: services.runs.stopping,
      });
    this.#calls = new Calls({ invoke, effects: this.effects }, new Evaluator());
  }

  /** `before` is the record as its last holder left it. Undefined if the store is away. */
  static async of(lease: RunLease, before: RunRecord, services: TakeoverNeeds) {
    const { store } = services.runs;
    const stored = await store.allEffects(before.run_id);
    const snapshot = await store.snapshots.get(snapshotKey(before.run_id));
    if (!stored || !snapshot) return lease.release();

    const takeover = new Takeover(lease, snapshot.value, services);
    for (const { generation: _generation, ...effect } of stored)
      takeover.effects.restore(takeQuotes(takeover.#parent, effect));

    if (before.state !== 'left' && steadyNow() - before.at > KEYS_LAST_MS)
      await takeover.#distrustKeys(before);
    return takeover;
  }

  /** Learns how the steps in flight ended, undoes what can be, and puts the rest on record. */
  async finish({ isAdopted = false } = {}): Promise<void> {
    const { lease, effects, services } = this;
    const { hasSucceeded } = lease.record;

    try {
      await lease.write({ counts: effects.counts(hasSucceeded) });
      if (isAdopted && effects.size > 0) services.runs.emitRemaining(lease.record);

      const inFlight = effects.latestFirst.filter(({ state }) => state === 'sent');
      const areKnown = await Promise.all(inFlight.map((effect) => this.#learnResult(effect)));
      if (areKnown.includes(false)) return;

      if (lease.record.orphaned && lease.record.repeat === 'runs_anew') await this.#spareRepeat();
      if (!hasSucceeded)
        await this.#calls.undo(effects.latestFirst.map((it) => it.label).reverse());

      await services.runs.end(lease, effects, hasSucceeded ? undefined : this.#failure());
    } catch (thrown) {
      // It has lost the run, or is stopping. Another router goes on.
      asHalt(thrown);
    } finally {
      lease.release();
      if (lease.isLost) await lease.tidy();
    }
  }

  #failure(): Failure {
    const { error: { code, message } = ORPHANED, run_id } = this.lease.record;
    const suggestion = 'Tell the user that it could not finish, and what became of its steps.';
    const failed = failure(code, message, { retryable: false, suggestion, details: { run_id } });

    return withReport(failed, this.#calls.report());
  }

  /** False if it had to stop before it knew. */
  async #learnResult({ label, skill, sent }: Effect): Promise<boolean> {
    const { stopping } = this.services.runs;

    while (sent && !stopping.aborted && !this.lease.isLost) {
      const result = await lastWordOn(sent, skill, this.#parent, this.services);

      if (result) {
        await this.#updateContext(label, result.outcome);
        await this.#calls.noteEffect({ label, skill, undo: sent.draft }, result);
        return true;
      }
      await delay(LOOK_AGAIN_MS);
    }
    return false;
  }

  /** Undos read the context as they would have under the first router. */
  async #updateContext(label: string, outcome: Outcome): Promise<void> {
    const { lease, services } = this;

    if (outcome.ok)
      await writeResult(this.#parent, lease.record, { label, data: outcome.data }, services);
    await lease.keepSnapshot(snapshotOf(this.#parent)?.state);
  }

  /** The caller of an idempotent workflow may have run it again, and may rely on these same effects. */
  async #spareRepeat(): Promise<void> {
    const message = 'The workflow is idempotent, and its caller may have run it again since.';

    for (const effect of this.effects.latestFirst) {
      if (effect.state === 'done' && effect.undo && !effect.retries)
        await this.effects.set(leftToOperator(effect, message));
    }
  }

  /** Without its key, nobody can say whether a step or an undo that was in flight has run. */
  async #distrustKeys({ hasSucceeded }: RunRecord): Promise<void> {
    const message = 'No router was at work on the run for so long that its keys may have expired.';
    const error = { code: 'OUTCOME_UNKNOWN', message };

    for (const effect of this.effects.latestFirst) {
      if (effect.state === 'sent') await this.effects.set({ ...effect, state: 'unknown', error });
    }

    const next = this.effects.latestFirst.find(({ state, undo }) => state === 'done' && undo);
    if (next && !hasSucceeded)
      await this.effects.set({ ...next, state: 'not_undone', isUndoUnknown: true, error });
  }
}
