import type { Outcome } from '../../contracts/answer.js';
import { cancelled, failure, isUnheard } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { MASK } from '../../util/mask.js';
import type { Effect } from '../../workflows/effects.js';
import { refuseMaskedInput } from '../../workflows/masked-input.js';
import type { StepRequest, StepResult } from '../../workflows/ports.js';
import { isAllUndone, reportIn } from '../../workflows/report.js';
import { mayNeedApproval } from '../approvals/need.js';
import { hasHeldKey } from '../keys/call-key.js';
import { isResumed, isUnfinished } from '../keys/durable-run.js';
import { keyIdOf } from '../keys/key-record.js';
import type { Keys } from '../keys/keys.js';
import { type Call, callWith } from '../pipeline/call.js';
import { Deadline } from '../pipeline/deadline.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { readCall } from '../pipeline/read-call.js';
import { nestedIn } from '../pipeline/read-nested.js';
import type { Result } from '../pipeline/result.js';
import { isMaskWarning } from '../policies/mask-warnings.js';
import type { PolicyLookup } from '../policies/policies.js';
import { textsIn } from '../secrets/mask.js';
import type { Teams } from '../teams/teams.js';
import { stepKey } from './journal.js';
import { type StepRegistry, stepVersion } from './step-version.js';

export interface StepNeeds extends StepRegistry {
  invoke: Pipeline;
  teams: Pick<Teams, 'ofOwner'>;
  policies: PolicyLookup;
  keys?: Pick<Keys, 'store'>;
}

export interface StepCallOptions {
  /** If set, a step with an effect runs under an idempotency key that is made from it. */
  runId?: string;
  /** Puts such a step on record. The step is not sent if this gives a result in its place. */
  announce?(sent: NonNullable<Effect['sent']>): Promise<StepResult | undefined>;
}

export type StepCaller = (
  parent: Call,
  request: StepRequest,
  options?: StepCallOptions,
) => Promise<StepResult>;

type Caller = Pick<Manifest, 'name' | 'version' | 'owner'> &
  Partial<Pick<Manifest, 'read_only' | 'idempotent'>>;

const MOST_WARNINGS = 32;

export const hasReport = (outcome: Outcome): boolean =>
  !outcome.ok && Object.keys(reportIn(outcome).counts).length > 0;

/** A workflow must also know whether anybody heard how a step with a possible effect ended. */
function effectOf({ call, outcome, effect, attempt }: Result): StepResult['effect'] {
  const manifest = call.skill?.manifest;
  if (manifest?.read_only && effect === 'none') return 'none';
  if (outcome.ok) return 'possible';

  const { code } = outcome.error;
  if (code === 'IDEMPOTENCY_CONFLICT' || code === 'OUTCOME_UNKNOWN') return 'unknown';
  if (effect === 'none') return 'none';
  // It has succeeded, but a policy withholds the output that its undo would be made from.
  if (effect === 'done' && code === 'POLICY_DENIED') return 'unknown';

  // Whatever a workflow's error, nothing is in doubt if all of its effects were undone.
  if (manifest?.workflow && isAllUndone(outcome)) return 'possible';
  return isUnheard(outcome) || attempt?.silence ? 'unknown' : 'possible';
}

function pendingOf(result: Result, inResumedRun: boolean): StepResult['pending'] {
  const { call, outcome, started } = result;
  if (outcome.ok) return undefined;

  const { code, retryable, details } = outcome.error;
  // Without a look at its key, nobody can say that an earlier run did not make this call.
  const mayBeMade = inResumedRun && retryable && call.request.idempotency_key && !hasHeldKey(call);
  if (isUnfinished(result) || details?.running || mayBeMade) return 'unsure';

  const isTurnedAway = !started && retryable && code !== 'EXECUTION_TIMEOUT';
  const lostItsRunner = retryable && code === 'SKILL_UNAVAILABLE';
  return isTurnedAway || lostItsRunner || code === 'CONFIRMATION_REQUIRED' ? 'passing' : undefined;
}

function passWarningsOn({ history, step }: Call, { history: { warnings } }: Call): void {
  for (const { code, message } of history.warnings) {
    const isWorthIt = code !== 'IDEMPOTENT_REPLAY' && warnings.length < MOST_WARNINGS;
    if (isWorthIt) warnings.push({ code, message: `Step ${step}: ${message}` });
  }
}

/** Sends a workflow's steps through the whole pipeline, with its owner's rights. */
export function stepCaller(manifest: Caller, needs: StepNeeds): StepCaller {
  const { invoke, teams, resolver, keys } = needs;

  /** Its caller may have been told that it is safe to repeat. */
  function outgrown({ name, read_only, idempotent }: Manifest) {
    const lost = (manifest.read_only && !read_only) || (manifest.idempotent && !idempotent);
    const message = `${name} has gained effects since the workflow was announced. Restart its runner.`;
    return lost ? failure('WORKFLOW_FAILED', message) : undefined;
  }

  return async (parent, request, { runId, announce } = {}) => {
    const { skill, input, timeout_ms, label, kind, retries } = request;
    const version = stepVersion(request, manifest, needs);
    const called = resolver.findLive({ skill, version })?.manifest;
    const onlyReads = called?.read_only && !called.fallback;
    const keyed = retries ? `${label} ${retries}` : label;
    const key = runId && !onlyReads ? stepKey(runId, keyed) : undefined;

    const data = {
      skill,
      version,
      input,
      timeout_ms,
      approval_id: parent.request.approval_id,
      idempotency_key: key,
      resend_key:
        called && (called.category === 'operation' || mayNeedApproval(called, needs.policies))
          ? stepKey(parent.callId, label)
          : undefined,
    };

    const own = readCall({ ok: true, data }, parent, teams.ofOwner(manifest.owner));
    const nested = nestedIn(parent, own);

    // An effect that is cut short cannot be undone, so such a call is left to finish.
    const isSpared = () =>
      kind === 'undo' || (kind === 'undoable' && own.history.runners.length > 0);

    // An undo's input was checked when it was filled in.
    const mayActOnMasked = request.followsMasked && kind !== 'undo' && !called?.read_only;

    let call = callWith(nested, {
      step: label,
      job: parent.job,
      refusal:
        nested.refusal ??
        (called && outgrown(called)) ??
        (mayActOnMasked ? refuseMaskedInput(skill, input) : undefined),
      deadline:
        kind === 'undo' ? new Deadline(own.startedAt + (timeout_ms ?? Infinity)) : nested.deadline,
      isCancelled: () => !isSpared() && request.isCancelled(),
    });

    if (key && !call.refusal) {
      const keyId = keyIdOf(call, key);
      const refusal = call.isCancelled()
        ? undefined
        : await announce?.({
            keyId,
            isIdempotent: Boolean(called?.idempotent && !called.workflow),
          });
      if (refusal) return refusal;

      // An inner workflow that is under way goes on in its own version, whichever serves by now.
      const earlier =
        isResumed(parent) || kind === 'undo' ? await keys?.store.get(keyId) : undefined;
      const begun = earlier?.value?.run;
      if (begun) call = callWith(call, { request: { ...call.request, version: begun.version } });
    }

    const { result } = await invoke(call);
    passWarningsOn(call, parent);

    const [effect, pending] = [effectOf(result), pendingOf(result, isResumed(parent))];
    if (pending === 'passing' && call.isCancelled()) return { outcome: cancelled(), effect };

    // A runner's error is never a workflow's report, whatever its details look like.
    const { outcome, attempt } = result;
    const { workflow, fallback } = result.call.skill?.manifest ?? {};
    const isWorkflow = (workflow || fallback) && !attempt && hasReport(outcome) ? true : undefined;

    // The warning may be about a nested call whose result the step did not pass on.
    const wasWarned = call.history.warnings.some(isMaskWarning);
    const isMasked = (wasWarned && textsIn(outcome).some((it) => it.includes(MASK))) || undefined;

    return { outcome, effect, pending, isWorkflow, isMasked };
  };
}
