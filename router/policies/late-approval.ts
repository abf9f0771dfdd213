import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Policy } from '../../contracts/policies/policy.js';
import { callOf, certainSteps, type Step } from '../../contracts/workflow/workflow.js';
import { isResumed } from '../keys/durable-run.js';
import { ancestryOf, type Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Resolver } from '../registry/resolver.js';
import type { PolicyLookup } from './policies.js';
import { refuse } from './refusal.js';

interface Search {
  /** Which of a workflow's steps count. */
  stepsIn(steps: Step[]): Step[];
  needsApproval(skill: string): boolean;
  resolver: Pick<Resolver, 'findLive'>;
}

/**
 * Finds a step that needs approval after an earlier step has had an effect, also in inner workflows.
 * Unlike `lateApprovalFaults` it leaves out undos, since one that a policy holds can wait for its approver.
 */
export function lateApprovalIn(root: Manifest, search: Search): string | undefined {
  const { stepsIn, needsApproval, resolver } = search;
  /** A second visit matters only if there has been an effect since the first. */
  const visited = new Map<Manifest, string | undefined>();
  let effect: string | undefined;

  function visit(manifest: Manifest): string | undefined {
    if (visited.has(manifest) && visited.get(manifest) === effect) return undefined;
    visited.set(manifest, effect);

    for (const call of stepsIn(manifest.workflow?.steps ?? []).flatMap((it) => callOf(it) ?? [])) {
      const called = resolver.findLive(call)?.manifest;
      if (!called) continue;
      if (effect && needsApproval(called.name))
        return `${called.name} needs approval when ${effect} has had its effect. Run it as a job, so that it can wait`;

      const found = called.workflow && visit(called);
      if (found) return found;
      if (!called.workflow && !called.read_only) effect ??= called.name;
    }
    return undefined;
  }
  return visit(root);
}

const isUndoing = (call: Call) => ancestryOf(call).some(({ step }) => step?.endsWith('.undo'));

const alwaysAsks = ({ confirm, when }: Policy) => confirm && when === undefined;

/** Only a job can wait for a step's approval. Any other run that is sure to stop half done does not begin. */
export const refuseLateApproval = {
  name: 'refuseLateApproval',
  inShadows: false,
  inTests: false,

  phasesFor(
    { manifest },
    { policies, resolver }: { policies: PolicyLookup; resolver: Resolver },
  ): Phases | undefined {
    if (!manifest.workflow || manifest.read_only) return undefined;

    return {
      appliesTo: (call) => !call.op && !call.job && !isResumed(call) && !isUndoing(call),

      admit(call) {
        for (const policy of policies.all.filter(alwaysAsks)) {
          const needsApproval = (skill: string) => policies.covering(skill).includes(policy);
          const fault = lateApprovalIn(manifest, {
            stepsIn: certainSteps,
            needsApproval,
            resolver,
          });
          if (fault) return refuse(call, policy.name, `Under the policy ${policy.name}, ${fault}.`);
        }
        return undefined;
      },
    };
  },
} satisfies Feature;
