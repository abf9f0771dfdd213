import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isObject } from '../../util/json.js';
import { JsonValue } from '../../util/json-value.js';
import { takeSnapshot } from '../context/reading.js';
import { reachableReads } from '../context/reads.js';
import { withSnapshot, type ZoneServices } from '../context/snapshot.js';
import { isResumed, isUnfinished } from '../keys/durable-run.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Feature, Handler, Phases } from '../pipeline/feature.js';
import { notStarted, type Result } from '../pipeline/result.js';
import { REPLACED_INPUT } from '../policies/hook-call.js';
import { askingPolicies } from '../policies/matches.js';
import { noteActed } from '../policies/refusal.js';
import { reachableFrom } from '../registry/reachable.js';
import { GRANT, Grant } from './grant.js';
import { letsThrough, lookup, spenderOf } from './lookup.js';
import { needsApproval } from './need.js';
import type { ApprovalRecord } from './records.js';
import { type RequestNeeds, refusalBy, requester } from './request.js';
import { type Subject, subjectOf } from './subject.js';

/** `value`, with the keys of each of its objects in the order that they have in `model`. */
function inOrderOf(value: unknown, model: unknown): unknown {
  if (Array.isArray(value) && Array.isArray(model))
    return value.map((item, index) => inOrderOf(item, model[index]));
  if (!isObject(value) || !isObject(model)) return value;

  const keys = new Set([...Object.keys(model), ...Object.keys(value)]);
  const present = [...keys].filter((key) => Object.hasOwn(value, key));
  return Object.fromEntries(present.map((key) => [key, inOrderOf(value[key], model[key])]));
}

/** The hash ignores the order of keys, which may matter to a skill. So what runs is what the approver saw. */
function asApproved(call: Call, { snapshot }: Subject, { input, context }: ApprovalRecord): Call {
  const sent = new JsonValue(inOrderOf(call.sent.value, input));
  return withSnapshot(callWith(call, { sent, input }), { ...snapshot, ...context });
}

/** An input that needed approval still does after a policy's hook has changed it. */
const asksItself = (manifest: Manifest, call: Call) =>
  manifest.confirm &&
  [call.input, ...REPLACED_INPUT.allOf(call)].some((input) => needsApproval(manifest, input, call));

/**
 * Lets a call run only once a person has approved it. A caller cannot hand an approval's id to a
 * nested call or a fallback, so an approval is found by what it approves: the agent, user, skill,
 * version, input and session, and the context values that the call can read.
 */
export const confirm = {
  name: 'confirm',
  inShadows: false,
  inTests: false,

  phasesFor({ manifest }, needs: RequestNeeds & ZoneServices): Phases {
    const { approvals, catalogue } = needs;
    const find = lookup(approvals);
    const { ask, noteOnNamed } = requester(manifest, needs);

    async function runApproved(
      call: Call,
      subject: Subject,
      record: ApprovalRecord,
      next: Handler,
    ) {
      const grant = new Grant(
        approvals.records,
        record.approval_id,
        record.approver,
        spenderOf(call),
      );
      const result = await next(GRANT.attach(asApproved(call, subject, record), grant));
      const { outcome, started } = result;
      if (outcome.ok) return result;

      if (!started && !isUnfinished(result)) await grant.giveBack();

      // Another call has spent it first. A job does not fail for that, but asks again.
      const wasTaken = grant.state === 'tried' && outcome.error.code === 'APPROVAL_EXPIRED';
      return wasTaken && call.job ? runIfApproved(call, next) : result;
    }

    async function runIfApproved(call: Call, next: Handler): Promise<Result> {
      const reads = reachableReads(manifest, reachableFrom(manifest, catalogue));
      const snapshot = await takeSnapshot(call, reads, needs);
      if (!snapshot.ok) return notStarted(call, snapshot);

      const subject = subjectOf(call, manifest, snapshot.data);
      const found = await find(call, subject);
      if (!found.ok) return notStarted(call, found);

      // A job whose values have changed has no more use for its earlier request.
      const { inForce, latest } = found.data;
      const replaced = latest && (await approvals.withdrawal.withdraw(latest, call.deadline.at));

      if (!inForce) return notStarted(call, await ask(call, subject, next, replaced));
      if (letsThrough(inForce, call)) return runApproved(call, subject, inForce, next);
      return notStarted(call, refusalBy(inForce, await noteOnNamed(call, subject)));
    }

    return {
      appliesTo(call) {
        if (call.op || isResumed(call)) return false;
        if (askingPolicies(call).length > 0) return true;
        if (asksItself(manifest, call)) return true;

        // The serving version's `confirm` holds for all, so asking for another gets round nothing.
        const serving = catalogue.current(manifest.name)?.manifest;
        return serving && serving !== manifest && asksItself(serving, call);
      },

      wrap(call, next) {
        for (const { name } of askingPolicies(call)) noteActed(call, name);
        return runIfApproved(call, next);
      },

      // The dry run that describes a fallback to its own approver must not spend this approval.
      beforeSend: (call, { request }) =>
        request.op === 'dry_run' ? undefined : GRANT.of(call)?.spend(call.deadline.at),
    };
  },
} satisfies Feature;
