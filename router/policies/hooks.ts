import type { Failure, Outcome } from '../../contracts/answer.js';
import { withServiceDefaults } from '../../contracts/input/guard-view.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { callerOf } from '../../contracts/messages/user.js';
import { type HookInput, HookVerdict } from '../../contracts/policies/hook.js';
import type { Policy } from '../../contracts/policies/policy.js';
import { reader } from '../../contracts/schema/reader.js';
import { isObject } from '../../util/json.js';
import { omit } from '../context/reads.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { readCall } from '../pipeline/read-call.js';
import type { Resolver } from '../registry/resolver.js';
import { withoutUnmasked } from '../secrets/masked-failure.js';
import { HOOK_OF, type HookPhase } from './hook-call.js';
import { noteActed, refuse } from './refusal.js';

export interface HookNeeds {
  invoke: Pipeline;
  resolver: Pick<Resolver, 'find' | 'findLive' | 'record'>;
  identity: { readonly checksIdentity: boolean };
}

/** The errors of a hook that may well answer a little later. */
const AWAY =
  /^(SKILL_(NOT_FOUND|UNAVAILABLE|DISABLED)|CIRCUIT_OPEN|OVERLOADED|RATE_LIMITED|EXECUTION_TIMEOUT|OUTCOME_UNKNOWN)$/;

const readShape = reader(HookVerdict, 'the verdict');

/** Why this skill cannot be the policy's hook, if it cannot. */
export function hookFault(hook: Manifest, { owner }: Policy, checksIdentity: boolean) {
  // A name goes to whichever team registers it first.
  if (owner ? hook.owner !== owner : checksIdentity)
    return `it belongs to ${hook.owner}, which the policy does not name as its owner`;

  return hook.confirm || hook.async
    ? 'it has confirm or async, so it cannot answer at once'
    : undefined;
}

/** A field that does not go with the verdict is a mistake, such as a cleaned output beside `allow`. */
function readVerdict(value: unknown, changeable: string): HookVerdict | string {
  const read = readShape(value);
  if (!read.ok) return read.error.message;

  const { verdict, ...rest } = read.data;
  const expected = { allow: undefined, change: changeable, refuse: 'message' }[verdict];
  const stray = Object.keys(rest).find((it) => it !== expected);

  if (stray) return `${stray}: it does not go with "${verdict}" here`;
  return verdict === 'change' && !(changeable in rest) ? `${changeable}: missing` : read.data;
}

/** Asks the policies' own skills about the calls of one version. */
export function hooks(manifest: Manifest, { invoke, resolver, identity }: HookNeeds) {
  const bound = Object.keys(manifest.bind ?? {});

  function failed(call: Call, policy: Policy, phase: HookPhase, why: string, retryable = false) {
    const message = `The policy ${policy.name} got no verdict from ${policy[phase]}: ${why}`;
    return refuse(call, policy.name, message.endsWith('.') ? message : `${message}.`, retryable);
  }

  /** The refusal for a hook that is already known to be unable to answer. */
  function absence(call: Call, policy: Policy, phase: HookPhase): Failure | undefined {
    const wanted = { skill: policy[phase] ?? '' };
    const hook = resolver.find(wanted)?.manifest;

    const fault = hook && hookFault(hook, policy, identity.checksIdentity);
    if (fault) return failed(call, policy, phase, fault);

    const isDisabled = resolver.record(wanted.skill)?.state === 'disabled';
    if (hook?.fallback || (resolver.findLive(wanted) && !isDisabled)) return undefined;

    return failed(call, policy, phase, isDisabled ? 'it is disabled' : 'it has no runner', true);
  }

  function hookCall(call: Call, policy: Policy, phase: HookPhase, outcome?: Outcome): Call {
    const filled = withServiceDefaults(manifest, call.input);
    const input: HookInput = {
      ...{ policy: policy.name, phase, skill: manifest.name, version: manifest.version },
      caller: callerOf(call),
      dry_run: call.op === 'dry_run',
      input: isObject(filled) ? omit(filled, bound) : {},
      ...(outcome &&
        (outcome.ok ? { output: outcome.data } : { error: withoutUnmasked(outcome.error) })),
    };

    // The caller needs no right to the hook. What counts is that the skill is the one that the policy means.
    const rights = { objection: (it: Manifest) => hookFault(it, policy, identity.checksIdentity) };
    const own = readCall({ ok: true, data: { skill: policy[phase], input } }, call, rights);

    // Once the skill has run, its result is not thrown away because the call is out of time or cancelled.
    const limits = phase === 'before' && {
      deadline: own.deadline.noLaterThan(call.deadline.at),
      isCancelled: call.isCancelled,
    };
    const place = { parent: call, depth: call.depth + 1, traceId: call.traceId };
    own.history.addToEvent({ hook_of: policy.name });

    return HOOK_OF.attach(callWith(own, { ...place, ...limits }), policy.name);
  }

  /** Gives a verdict of `allow` or `change`. Anything else is the policy's refusal. */
  async function ask(
    call: Call,
    policy: Policy,
    phase: HookPhase,
    outcome?: Outcome,
  ): Promise<HookVerdict | Failure> {
    const { outcome: answer } = (await invoke(hookCall(call, policy, phase, outcome))).result;

    if (!answer.ok) {
      const { code } = answer.error;
      if (code === 'CANCELLED' && call.isCancelled()) return answer;

      // The hook's own message is not for the caller, and may quote what it was asked about.
      const known = code === 'FORBIDDEN' ? absence(call, policy, phase) : undefined;
      return known ?? failed(call, policy, phase, `it gave ${code}`, AWAY.test(code));
    }

    const verdict = readVerdict(answer.data, !outcome ? 'input' : outcome.ok ? 'output' : 'error');
    if (typeof verdict === 'string') return failed(call, policy, phase, verdict);

    if (verdict.verdict === 'refuse')
      return refuse(
        call,
        policy.name,
        verdict.message ?? `The policy ${policy.name} refuses this call.`,
      );
    if (verdict.verdict === 'change') noteActed(call, policy.name);
    return verdict;
  }

  return { ask, absence };
}
