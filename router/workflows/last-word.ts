import type { Failure, Outcome } from '../../contracts/answer.js';
import { cancelled, failure, isUnheard } from '../../contracts/errors.js';
import { outputCheck } from '../../contracts/output.js';
import { steadyNow } from '../../util/clock.js';
import { newId } from '../../util/ids.js';
import { MASK } from '../../util/mask.js';
import type { Effect } from '../../workflows/effects.js';
import type { StepResult } from '../../workflows/ports.js';
import type { AuditRef } from '../audit/entry.js';
import { withoutOtherLink } from '../credentials/own-links.js';
import { isHeld, type KeyRecord, type Sent } from '../keys/key-record.js';
import { applyRecoveredWrites, type RecoveryNeeds } from '../keys/recovery.js';
import { type Call, callWith, History } from '../pipeline/call.js';
import { Deadline } from '../pipeline/deadline.js';
import { maskOutcome, tryMasking } from '../policies/masks.js';
import { searchesOf } from '../policies/matches.js';
import type { PolicyLookup } from '../policies/policies.js';
import { noteForRecords } from '../secrets/for-records.js';
import { withoutSecrets } from '../secrets/hide-secrets.js';
import { takeQuotes } from '../secrets/quotes.js';
import { withSecrets } from '../secrets/secrets.js';
import { UNLIMITED } from '../teams/rights.js';
import { type Journals, journalOf } from './journal.js';
import { runKey } from './run-record.js';
import { ENDING, type Runs } from './runs.js';
import { hasReport } from './step-call.js';

export interface LastWordNeeds extends RecoveryNeeds {
  runs: Runs;
  journals: Journals;
  policies: PolicyLookup;
}

/** How long one question to a runner waits for a step that is still running. */
const ASKING_MS = 2000;

const NEVER_STARTED: StepResult = { outcome: cancelled(), effect: 'none' };

const unknown = (message: string): StepResult => ({
  outcome: failure('OUTCOME_UNKNOWN', message),
  effect: 'unknown',
});

function resultOf(outcome: Outcome): StepResult {
  return { outcome, effect: !outcome.ok && isUnheard(outcome) ? 'unknown' : 'possible' };
}

/** The step's input is gone, so no condition can be decided, and every mask on these skills applies. */
function underMasks(failed: Failure, skills: string[], { policies }: LastWordNeeds): Outcome {
  const searches = skills.flatMap((it) => policies.covering(it)).flatMap(searchesOf);
  const hiddenWhole = () => failure(failed.error.code, MASK);

  return tryMasking(searches, (masking) => maskOutcome(failed, masking), hiddenWhole) ?? failed;
}

async function fromRunner(skill: string, sent: Sent, parent: Call, services: LastWordNeeds) {
  const { keys, access } = services;
  const sender = withSecrets(parent, sent.secrets);
  noteForRecords(parent, sent.secrets?.values ?? []);

  const asking = callWith(sender, {
    deadline: new Deadline(performance.now() + ASKING_MS),
    history: new History(),
  });
  const attempt = await keys.trace(sent, asking);

  if (!attempt) return unknown(`The runner ${sent.runner_id} cannot say whether it took effect.`);
  if (!attempt.started) return NEVER_STARTED;
  if (attempt.silence) return undefined;

  const given = withoutOtherLink(attempt.outcome, parent, services);
  const ran = access.resolve(UNLIMITED, sent);
  const checked = ran.ok ? outputCheck(ran.data.manifest)(given, []) : given;
  const outcome = withoutSecrets({ call: asking, outcome: checked, attempt });

  // The step's undo may read what the step wrote to the task.
  const call = callWith(sender, { callId: newId(), history: new History() });
  if (ran.ok)
    await applyRecoveredWrites({ call, outcome, attempt }, sent, ran.data.manifest, services);
  const shown = outcome.ok ? outcome : underMasks(outcome, [skill, sent.skill], services);
  return { ...resultOf(outcome), outcome: shown };
}

/** An inner workflow has a record of its own, and is undone before the steps that came before it. */
async function fromInnerRun(runId: string, { runs, journals }: LastWordNeeds) {
  const stored = await runs.store.runs.get(runKey(runId));
  const state = stored?.value?.state;
  if (!stored || state === 'running' || state === 'undoing') return undefined;

  const ending = await journalOf(journals, runId).get(ENDING);
  if (!ending.ok) return undefined;
  if (!ending.data) return unknown('Nobody heard how this workflow ended.');
  return { ...ending.data, isWorkflow: true } as const;
}

async function fromKey(
  { skill, done, sent, run }: KeyRecord,
  parent: Call,
  services: LastWordNeeds,
) {
  if (done) {
    const isWorkflow = run && hasReport(done.outcome) ? (true as const) : undefined;
    return { ...resultOf(takeQuotes(parent, done).outcome), isWorkflow };
  }
  if (sent) return fromRunner(skill, sent, parent, services);
  return run ? fromInnerRun(run.id, services) : NEVER_STARTED;
}

/** The output is left out, since it has not passed the policies that would mask it. */
function completeRecord(
  { id }: AuditRef,
  { outcome, effect }: StepResult,
  { agent }: Call,
  { auditLog }: LastWordNeeds,
): void {
  if (effect === 'unknown') return;

  const end = outcome.ok
    ? ({ outcome: 'ok', effect: 'done' } as const)
    : ({ outcome: 'failed', effect, error_code: outcome.error.code } as const);
  auditLog.resolve(id, { ...end, resolved: 'recovered' }, agent);
}

/**
 * What came of a step whose router went away, or undefined if it is too early to say. Its key is
 * closed first, so that a router that was only frozen cannot send it afterwards.
 */
export async function lastWordOn(
  { keyId, isIdempotent }: NonNullable<Effect['sent']>,
  skill: string,
  parent: Call,
  services: LastWordNeeds,
): Promise<StepResult | undefined> {
  let wasMissing = false;

  // No call has this fingerprint, so the key refuses them all.
  function closed(record: KeyRecord | undefined): KeyRecord | undefined {
    wasMissing ||= !record;
    if (record && (record.done || isHeld(record))) return undefined;
    return { ...record, skill, fingerprint: 'closed', holder: undefined, at: steadyNow() };
  }

  const record = (await services.keys.store.update(keyId, closed))?.value;
  if (!record || (!record.done && record.holder)) return undefined;

  // An idempotent call that has failed frees its key, whether or not it had its effect.
  if (wasMissing && isIdempotent && !record.done && !record.sent && !record.run)
    return unknown('Its router went away.');

  const result = await fromKey(record, parent, services);
  if (result && record.audit) completeRecord(record.audit, result, parent, services);
  return result;
}
