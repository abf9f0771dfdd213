import { tooLarge } from '../../bus/messaging/messages.js';
import { resultNotKept } from '../../bus/storage/refusals.js';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure, unsafeToRepeat } from '../../contracts/errors.js';
import { isImported } from '../../contracts/manifest/imported.js';
import { steadyNow } from '../../util/clock.js';
import { jsonSize } from '../../util/json.js';
import { isAllUndone } from '../../workflows/report.js';
import { mayNeedApproval } from '../approvals/need.js';
import { continueRecord, ownRecordOf } from '../audit/entry.js';
import { mayWrite } from '../context/context.js';
import { TASK_ACCESS } from '../context/task-access.js';
import { type Balancer, PREFERRED_RUNNER } from '../dispatch/balancer.js';
import { type AcceptNeeds, unlessAccepted } from '../jobs/accept.js';
import { isJob } from '../jobs/enqueue.js';
import { askAgain, isOpenThere } from '../meshes/ask-again.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Feature, Handler, Phases, Sending } from '../pipeline/feature.js';
import { following, notStarted, type Result, withOutcome } from '../pipeline/result.js';
import { policiesToKeep, withKeptPolicies } from '../policies/kept-matches.js';
import { maskResult } from '../policies/mask-result.js';
import { maskWarningsOf } from '../policies/mask-warnings.js';
import type { PolicyLookup } from '../policies/policies.js';
import { withQuotes } from '../secrets/quotes.js';
import { newTo, secretsOf } from '../secrets/secrets.js';
import { CALL_KEY, storedKeyId } from './call-key.js';
import { DURABLE_RUN, isUnfinished } from './durable-run.js';
import { KeyLease } from './key-lease.js';
import { type KeyRecord, keyIdOf } from './key-record.js';
import { planRequest } from './planned-request.js';
import { type RecoveryNeeds, recover } from './recovery.js';
import { replay } from './replay.js';

/** Room for the rest of a record, beside its result. */
const RECORD_BYTES = 1024;

const storeAway = () =>
  failure(
    'SKILL_UNAVAILABLE',
    'The idempotency key cannot be stored just now, so nothing was sent.',
  );

/** Whether the call stopped for a missing credential and left no effect, so that it may run again. */
function awaitsAuthorization({ call, outcome, effect, attempt }: Result): boolean {
  if (outcome.ok || outcome.error.code !== 'AUTHORIZATION_REQUIRED') return false;

  const isOfWorkflow = call.skill?.manifest.workflow !== undefined && !attempt;
  return effect === 'none' || (isOfWorkflow && isAllUndone(outcome));
}

/** What another router would need to find out what came of a request. Undefined if it can simply repeat it. */
function startOf(call: Call, sending: Sending): Pick<KeyRecord, 'sent' | 'run'> | undefined {
  const { request, runner, skill, call: sender } = sending;
  const { id, op, version } = request;
  if (op === 'dry_run') return undefined;

  // A workflow has its journal in place of a runner to ask.
  const run = sender === call ? DURABLE_RUN.of(call) : undefined;
  if (run) return run.isResumed ? undefined : { run: { id: run.id, version } };

  const { idempotent, read_only, context: { writes = [] } = {} } = skill.manifest;
  const visit = mayWrite(sender) ? TASK_ACCESS.of(sender)?.origin(writes) : undefined;

  // An idempotent call can run again, unless its result is needed for an undo, or it would make
  // its context writes twice.
  const needsResult = (call.step !== undefined && !read_only) || (visit && writes.length > 0);
  if (idempotent && !needsResult) return undefined;

  // A repeat binds the call's own values again, but a router that takes a run over has only the run's.
  const secrets = newTo(call.step === undefined ? call : call.parent, secretsOf(sender)?.texts);

  const { owner, runner_id } = runner;
  const at = steadyNow();
  const sent = { id, op, owner, runner_id, skill: request.skill, version, at, visit, secrets };
  return { sent: request.via ? { ...sent, remoteKey: request.idempotency_key } : sent };
}

/** Puts a request on record before it leaves, so that another router can ask the runner about it. */
async function recordStart(call: Call, sending: Sending): Promise<Failure | undefined> {
  const lease = CALL_KEY.of(call)?.lease;
  const start = lease && startOf(call, sending);
  const audit = ownRecordOf(call);
  if (!lease || !(start || audit)) return undefined;

  if (start?.sent) sending.request.keep = true;

  const plannedId = start?.sent && lease.takePlannedId(start.sent);
  if (plannedId) sending.request.id = plannedId;
  // The plan was stored before the call had an audit record to name.
  if (plannedId && !audit) return undefined;

  const fields = plannedId
    ? { audit }
    : { ...start, audit, policies: policiesToKeep(call) ?? lease.earlier.policies };
  return (await lease.recordStart(fields, call.deadline.at)) ? undefined : storeAway();
}

/** The same agent, key and input get the first result, on any router, and start nothing twice. */
export const idempotency = {
  name: 'idempotency',
  inShadows: false,
  inTests: false,

  phasesFor(
    skill,
    needs: RecoveryNeeds & AcceptNeeds & { balancer: Balancer; policies: PolicyLookup },
  ): Phases {
    const { manifest } = skill;
    const { keys, access, limits, balancer } = needs;

    // A client sends an idempotent call again when its router dies. A workflow must then resume, or
    // the undos of its first run would take back the second's effects.
    const mustResume = manifest.workflow && manifest.idempotent && !manifest.read_only;
    const needsKey =
      manifest.category === 'operation' || mustResume || mayNeedApproval(manifest, needs.policies);

    function keyOf(call: Call): string | undefined {
      const { idempotency_key, resend_key } = call.request;
      return idempotency_key ?? (needsKey || isJob(call, manifest) ? resend_key : undefined);
    }

    /** Goes on from wherever the key's last holder had got to. */
    async function runWithLease(held: Call, { earlier }: KeyLease, next: Handler): Promise<Result> {
      const { sent, run: begun } = earlier;
      const run = { id: begun?.id ?? held.callId, isResumed: begun !== undefined };
      const judged = withKeptPolicies(held, earlier.policies, needs.policies);
      const call = begun || manifest.workflow ? DURABLE_RUN.attach(judged, run) : judged;

      // Only the version that began a workflow knows what its steps on record mean.
      if (begun && begun.version !== manifest.version) {
        const message = `This workflow is under way in version ${begun.version}. Repeat the call with that version.`;
        const details = { key_id: storedKeyId(call) };
        return notStarted(call, failure('OUTCOME_UNKNOWN', message, { details }));
      }

      const recovered = sent && (await recover(call, sent, manifest, needs, earlier.audit));
      if (recovered || begun || sent?.remoteKey) continueRecord(call, earlier.audit);
      if (sent?.remoteKey && isImported(manifest))
        return askAgain(call, sent.remoteKey, recovered, next);
      return recovered ?? next(call);
    }

    async function storeResult(lease: KeyLease, result: Result): Promise<void> {
      // A router that takes a run over makes a step's undo from what is stored here.
      const isStepsOutput = result.call.step !== undefined && result.outcome.ok;
      const { outcome, effect } = isStepsOutput ? result : maskResult(result);
      const standInHadEffect = (manifest.read_only && effect !== 'none') || undefined;
      const ran = { version: manifest.version, standInHadEffect };

      const masked = maskWarningsOf(result.call);
      const kept = withQuotes(result.call, { ...ran, outcome, masked });
      const [bytes, room] = [jsonSize(kept), limits.maxPayload - RECORD_BYTES];

      const policies = policiesToKeep(result.call);
      const keepInstead = (it: Outcome) => lease.finish({ ...ran, outcome: it }, policies);

      if (bytes <= room) await lease.finish(kept, policies);
      else await keepInstead(unsafeToRepeat(tooLarge('The call ran, but its result', bytes, room)));
      if (lease.foundNoRoom) await keepInstead(resultNotKept(outcome));
    }

    /** Leaves the key so that a repeat replays the result, looks for it, or runs anew. */
    async function endLease(lease: KeyLease, result: Result): Promise<Result> {
      const { call, outcome, started, attempt } = result;

      if (outcome.ok) await storeResult(lease, result);
      else if (isUnfinished(result)) await lease.leave();
      else if (!started || outcome.error.retryable || awaitsAuthorization(result))
        await lease.free();
      else if (
        outcome.error.code === 'OUTCOME_UNKNOWN' ||
        attempt?.silence ||
        isOpenThere(result)
      ) {
        await lease.leave();

        const details = { ...outcome.error.details, key_id: storedKeyId(call) };
        return withOutcome(result, { ok: false, error: { ...outcome.error, details } });
      } else await storeResult(lease, result);

      return result;
    }

    async function runOnce(call: Call, id: string, next: Handler): Promise<Result> {
      const planned = planRequest(call, skill, balancer);
      const lease = await keys.acquire(id, call, planned);
      if (!lease) return notStarted(call, storeAway());
      if ('error' in lease) return notStarted(call, lease);
      if (!(lease instanceof KeyLease))
        return replay(withKeptPolicies(call, lease.policies, needs.policies), lease, access);

      const placed = planned ? PREFERRED_RUNNER.attach(call, planned.runner) : call;
      let result: Result;

      try {
        result = await runWithLease(CALL_KEY.attach(placed, { id, lease }), lease, next);
      } catch (error) {
        await lease.leave();
        throw error;
      }

      const ended = await endLease(lease, result);
      if (!lease.lost || (result.started && !manifest.idempotent)) return ended;

      // Whoever took the key over starts the skill if it has not run, or may run again. Answering
      // before that call has ended would let the skill start after its answer.
      return following(result, await runOnce(call, id, next));
    }

    return {
      appliesTo: (call) =>
        !call.op && (keyOf(call) || (call.request.resent && !manifest.idempotent)),

      async wrap(asked, next) {
        const key = keyOf(asked);
        if (!key) {
          const message = 'The router that held this call went away.';
          return notStarted(asked, failure('OUTCOME_UNKNOWN', message));
        }

        const id = storedKeyId(asked) ?? keyIdOf(asked, key);
        const request = { ...asked.request, idempotency_key: key };
        const call = CALL_KEY.attach(callWith(asked, { request }), { id });

        // A job's key is taken when the job runs.
        return isJob(call, manifest)
          ? unlessAccepted(await next(call), needs)
          : runOnce(call, id, next);
      },

      beforeSend: recordStart,
    };
  },
} satisfies Feature;
