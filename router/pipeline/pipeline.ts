import type { Policy } from '../../contracts/policies/policy.js';
import type { Logger } from '../../platform/logger.js';
import type { Dispatch } from '../dispatch/dispatch.js';
import { OpenCalls, type StallWatch } from '../limits/open-calls.js';
import type { Skill } from '../registry/skill.js';
import { type EndedCall, endCall, type MessageLimit } from './answer.js';
import type { Call } from './call.js';
import { chain, type Feature, type Handler } from './feature.js';
import { resolveVersion, type VersionSources } from './resolve-version.js';
import { crashed, notStarted, type Result } from './result.js';

/** Gives every call exactly one answer, and never rejects. */
export type Pipeline = (call: Call) => Promise<EndedCall>;

export interface PipelineNeeds extends VersionSources {
  dispatch: Dispatch;
  record(ended: EndedCall): void;
  stalls: StallWatch;
  limits: MessageLimit;
  log: Logger;
}

/** All that some features need, together. */
type NeedsOf<Features extends Feature> = [Features['phasesFor']] extends [
  (skill: Skill, needs: infer Needs) => unknown,
]
  ? Needs
  : never;

/** Every call takes this way, whether an agent, a skill, a workflow or a job makes it. */
export function createPipeline<Features extends Feature>(
  features: readonly Features[],
  needs: PipelineNeeds & NeedsOf<Features>,
): Pipeline {
  const { dispatch, record, stalls, limits, log } = needs;
  const open = new OpenCalls(stalls);
  const chains = new WeakMap<Skill, { handler: Handler; policies: readonly Policy[] }>();

  /** Chains the features that this version uses, at its first call and whenever its policies have changed. */
  function handlerOf(skill: Skill): Handler {
    const policies = needs.policies.covering(skill.manifest.name);
    const known = chains.get(skill);
    if (known?.policies === policies) return known.handler;

    const used = features.flatMap((it) => it.phasesFor(skill, needs as never) ?? []);
    const last: Handler = (call) => dispatch(call, skill);
    const handler = used.reduceRight((next, phases) => chain(phases, next), last);

    chains.set(skill, { handler, policies });
    return handler;
  }

  const handle = resolveVersion(handlerOf, needs);

  return async (call) => {
    const refusal = call.refusal ?? open.add(call);
    let result: Result;

    try {
      result = refusal ? notStarted(call, refusal) : await handle(call);
    } catch (error) {
      log.error({ err: error, call_id: call.callId }, 'pipeline_crashed');
      result = crashed(call);
    }
    if (!refusal) open.remove(call);

    const ended = endCall(result, limits);
    record(ended);
    return ended;
  };
}
