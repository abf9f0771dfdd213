import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Policy } from '../../contracts/policies/policy.js';
import type { Lookup } from '../../workflows/check/data-flow.js';
import { lateApprovalFaults } from '../../workflows/check/order.js';
import { isResumed } from '../keys/durable-run.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Resolver } from '../registry/resolver.js';
import type { PolicyLookup } from './policies.js';
import { refuse } from './refusal.js';

/**
 * Says which step of a workflow would need approval after an effect, if exactly these skills ask for it.
 * An undo that a policy holds waits for its approver, so it does not count.
 */
export function lateApprovalIn(
  { workflow }: Manifest,
  isCovered: (skill: string) => boolean,
  resolver: Pick<Resolver, 'findLive'>,
): string | undefined {
  const lookup: Lookup = (call) => resolver.findLive(call)?.manifest;
  const rules = { lookup, needsApproval: ({ name }: Manifest) => isCovered(name), inUndos: false };

  return lateApprovalFaults(workflow?.steps ?? [], rules)[0];
}

const alwaysAsks = ({ confirm, when }: Policy) => confirm && when === undefined;

/** Only a job can wait for a step's approval. Any other run would stop half done, so it does not begin. */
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
      appliesTo: (call) => !call.op && !call.job && !isResumed(call),

      admit(call) {
        for (const policy of policies.all.filter(alwaysAsks)) {
          const isCovered = (skill: string) => policies.covering(skill).includes(policy);
          const fault = lateApprovalIn(manifest, isCovered, resolver);
          if (fault) return refuse(call, policy.name, `Under the policy ${policy.name}, ${fault}.`);
        }
        return undefined;
      },
    };
  },
} satisfies Feature;
