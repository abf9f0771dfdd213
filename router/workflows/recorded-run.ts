import type { Failure } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { EffectCounts } from '../../contracts/messages/effect.js';
import { briefError, type Effect, Effects } from '../../workflows/effects.js';
import type { Ending, Journal, StepRequest, StepResult } from '../../workflows/ports.js';
import { reportOf, withoutReport, withReport } from '../../workflows/report.js';
import { trimmed } from '../../workflows/undo-draft.js';
import { snapshotOf } from '../context/snapshot.js';
import { DURABLE_RUN, isResumed } from '../keys/durable-run.js';
import { FORWARDED_JOB_RESUME_MS, isForwardedJob } from '../meshes/forwarded-job.js';
import type { Call } from '../pipeline/call.js';
import { maskingPolicies } from '../policies/masks.js';
import { takeQuotes, withQuotes } from '../secrets/quotes.js';
import { secretsOf } from '../secrets/secrets.js';
import { interrupted, undoPatiently } from './patient-undo.js';
import type { RunLease } from './run-lease.js';
import { RESUME_MS, type RunRecord } from './run-record.js';
import { ENDING, type Runs } from './runs.js';
import type { StepCaller, StepCallOptions } from './step-call.js';
import { resultsOf } from './step-results.js';

/** The longest that a job waits for an undo in the router, and not in the queue. */
const JOB_PAUSE_MS = 1000;

const storeAway = () =>
  failure('SKILL_UNAVAILABLE', "The workflow's effects cannot be put on record just now.");

const paused = (outcome: Failure): Ending => ({ outcome, hadEffect: true, isUnfinished: true });

/** A step has a key of the router's making, with which only a repeat of the outermost run comes back. */
function repeatOf(call: Call): RunRecord['repeat'] {
  if (call.step !== undefined && call.parent) return repeatOf(call.parent);
  if (DURABLE_RUN.of(call)) return 'resumes';
  return call.skill?.manifest.idempotent ? 'runs_anew' : 'none';
}

function newRecord(call: Call, manifest: Manifest, run_id: string) {
  const { name, version, owner } = manifest;
  const { agent, user, traceId: trace_id, request } = call;

  return {
    ...{ run_id, skill: name, version, owner, agent, trace_id },
    user: user?.id,
    groups: user?.groups,
    job_id: call.job?.id,
    session_id: request.session_id,
    task_id: request.task_id,
    results: resultsOf(call, manifest),
    secrets: secretsOf(call)?.texts,
    masks: maskingPolicies(call),
    started_at: new Date().toISOString(),
    state: 'running',
    hasJournal: DURABLE_RUN.of(call) !== undefined,
    repeat: repeatOf(call),
    resume_ms: isForwardedJob(call) ? FORWARDED_JOB_RESUME_MS : undefined,
    counts: {},
  } as const;
}

/**
 * Keeps a run's effects on record, so that any router can undo them. It writes nothing until the
 * first step with an effect is about to be sent.
 */
export class RecordedRun {
  readonly id: string;
  readonly effects = new Effects((effect) => this.#save(effect));
  /** Its caller has been told that it failed, while its undos go on. */
  toldFailure: Failure | undefined;
  #lease: RunLease | undefined;
  #opening: Promise<Ending | undefined> | undefined;
  /** It succeeded earlier, and is only being replayed for its output. */
  #isOver = false;
  #isUndoing = false;

  constructor(
    private readonly call: Call,
    private readonly manifest: Manifest,
    private readonly runs: Runs,
    private readonly journal: Journal | undefined,
    private readonly callStep: StepCaller,
  ) {
    this.id = DURABLE_RUN.of(call)?.id ?? call.callId;
  }

  /** Takes the run from any earlier holder. If it cannot go on, this gives its ending. */
  open(): Promise<Ending | undefined> {
    this.#opening ??= this.#open();
    return this.#opening;
  }

  invoke(request: StepRequest): Promise<StepResult> {
    const lease = this.#lease;
    if (lease?.isLost) return Promise.resolve(interrupted());

    const send = (announce?: StepCallOptions['announce']) =>
      this.callStep(this.call, request, { runId: this.id, announce });

    this.#isUndoing = request.kind === 'undo';
    if (!this.#isUndoing) return send((sent) => this.#announce(request, sent));
    if (!lease) return send();

    const { job, isFallback } = this.call;
    const mayPause = (ms: number) =>
      !job || isFallback || ms < Math.min(JOB_PAUSE_MS, this.call.deadline.msLeft);

    return undoPatiently(send, { lease, stopping: this.runs.stopping, mayPause });
  }

  /** From here on the run can only fail, and nobody can resume it. */
  async tellFailure(failed: Failure): Promise<void> {
    const lease = this.#lease;
    this.toldFailure = failed;
    if (!lease) return;

    const error = briefError(withoutReport(failed).error);
    lease.note({ state: 'undoing', error, counts: this.effects.counts() });
    if (await lease.write()) this.runs.emitRemaining(lease.record);
  }

  /** Puts the engine's ending on record, and gives what the caller may be told. */
  async end(ending: Ending): Promise<Ending> {
    const lease = this.#lease;
    if (!lease) return (DURABLE_RUN.of(this.call) && (await this.#opening)) || ending;

    const { outcome } = ending;

    if (ending.isUnfinished && !outcome.ok) {
      await lease.write({ counts: this.#remaining() }, 0);
      return { ...ending, outcome: this.#withOutlook(outcome) };
    }

    const failed = outcome.ok ? undefined : this.named(outcome);
    if (failed)
      lease.note({ error: lease.record.error ?? briefError(withoutReport(failed).error) });

    const isStored = await this.runs.end(lease, this.effects, failed);
    if (failed && !lease.isLost) return { ...ending, outcome: failed };
    if (isStored) return ending;

    // A success that is not on record may yet be undone.
    const unsure = failure('OUTCOME_UNKNOWN', 'The end of the run could not be put on record.');
    return paused(this.#withOutlook(withReport(unsure, reportOf(this.effects))));
  }

  /** Adds the id under which an operator finds what remains. */
  named(failed: Failure): Failure {
    const { undone: _undone, ...remaining } = this.effects.counts();
    if (Object.keys(remaining).length === 0) return failed;

    const details = { ...failed.error.details, run_id: this.id };
    return { ok: false, error: { ...failed.error, details } };
  }

  release(): void {
    this.#lease?.release();
    if (this.#lease?.isLost) this.runs.inBackground(this.#lease.tidy());
  }

  #withOutlook(failed: Failure): Failure {
    const { error } = this.named(failed);
    const isJob = this.call.job || isForwardedJob(this.call);
    if (isJob || !error.details?.undoing || repeatOf(this.call) !== 'resumes')
      return { ok: false, error };

    const suggestion = `Repeat the call with the same idempotency key within ${RESUME_MS / 1000} s to go on. Otherwise it is undone.`;
    return { ok: false, error: { ...error, suggestion } };
  }

  async #open(): Promise<Ending | undefined> {
    const { call, runs, id } = this;
    const resumes = isResumed(call);

    const isNew = !resumes && call.step === undefined;
    const noRoom = isNew && (await runs.refusal(call.agent, this.journal !== undefined));
    if (noRoom) return this.#notOpened(noRoom);

    // A first call that finds a record was frozen, and a repeat has overtaken it.
    const taken = await runs.take(
      id,
      (known) => {
        if (!known) return newRecord(call, this.manifest, id);
        return resumes && known.state === 'running' ? known : undefined;
      },
      call.agent,
    );
    if (!taken) return resumes ? paused(storeAway()) : this.#notOpened(storeAway());

    const { lease } = taken;
    const ending = await this.#earlierEnding();
    const stored = resumes ? await runs.store.allEffects(id) : [];

    if (ending || !stored) {
      lease?.release();
      return ending ?? paused(storeAway());
    }
    if (!lease && resumes && taken.record?.hasSucceeded) {
      this.#isOver = true;
      return undefined;
    }

    for (const { generation: _generation, ...effect } of stored)
      this.effects.restore(takeQuotes(call, effect));
    this.#lease = lease;
    if (lease) return undefined;

    const { error } = taken.record ?? {};
    if (!error) return paused(failure('OUTCOME_UNKNOWN', 'Another router has taken the run over.'));

    const failed = withReport(failure(error.code, error.message), reportOf(this.effects));
    return { outcome: this.named(failed), hadEffect: true };
  }

  /** No step with an effect has been sent, so the next one may try again. */
  #notOpened(outcome: Failure): Ending {
    this.#opening = undefined;
    return { outcome, hadEffect: false };
  }

  async #earlierEnding(): Promise<Ending | undefined> {
    const known = await this.journal?.get(ENDING);
    if (known && !known.ok) return paused(known);

    return known?.data && { outcome: known.data.outcome, hadEffect: true };
  }

  async #announce(
    { label, skill, undo }: StepRequest,
    sent: NonNullable<Effect['sent']>,
  ): Promise<StepResult | undefined> {
    const notSent = { outcome: storeAway(), effect: 'none', pending: 'passing' } as const;

    const ending = await this.open();
    const lease = this.#lease;
    if (!lease)
      return ending?.hadEffect === false ? { ...notSent, outcome: ending.outcome } : interrupted();

    // An earlier attempt may have had its effect, which this one must not hide.
    const before = this.effects.get(label);
    const isOnRecord = before?.state === 'sent' || before?.state === 'unknown';
    if (isOnRecord) return (await lease.isHeld()) ? undefined : interrupted();

    const order = this.effects.nextOrder();
    const draft = undo && trimmed(undo);
    const effect: Effect = { label, skill, state: 'sent', order, sent: { ...sent, draft } };

    this.effects.restore(effect);
    const isKept = await lease.keepSnapshot(snapshotOf(this.call)?.state);
    if (isKept && (await lease.announce(withQuotes(this.call, effect)))) return undefined;
    return lease.isLost || isResumed(this.call) ? interrupted() : notSent;
  }

  async #save(effect: Effect): Promise<void> {
    if (this.#isOver) return;

    await this.open();
    await this.#lease?.save(withQuotes(this.call, effect));
    await this.#lease?.keepSnapshot(snapshotOf(this.call)?.state);
    this.#lease?.note({ counts: this.#remaining() });
  }

  /** The effects of a run that is going forward are not left behind. */
  #remaining(): EffectCounts {
    return this.#isUndoing || this.toldFailure ? this.effects.counts() : {};
  }
}
