import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Policy } from '../../contracts/policies/policy.js';
import type { Step } from '../../contracts/workflow/workflow.js';
import type { Lookup } from '../../workflows/check/data-flow.js';
import { lateApprovals } from '../../workflows/check/late-approval.js';
import { isResumed } from '../keys/durable-run.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Resolver } from '../registry/resolver.js';
import type { PolicyLookup } from './policies.js';
import { refuse } from './refusal.js';

/** Names a step that a policy would hold after an earlier step has had an effect, or an undo that it would hold. */
export function lateApprovalIn(
  steps: Step[],
  lookup: Lookup,
  isHeld: (skill: string) => boolean,
): string | undefined {
  const [late] = lateApprovals(steps, lookup, ({ name }) => isHeld(name));
  if (!late) return undefined;

  const when = late.effect ? `when ${late.effect} has had its effect` : `to undo ${late.step.id}`;
  return `${late.asking} needs approval ${when}. Run it as a job, so that it can wait`;
}

/** What every run does, unless a step fails: no conditions, loops, error handlers or undos. */
const plainPath = (steps: Step[]): Step[] =>
  steps
    .filter(({ when, for_each }) => !when && for_each === undefined)
    .map(({ undo: _undo, on_error: _onError, steps, parallel, ...step }) => ({
      ...step,
      steps: steps && plainPath(steps),
      parallel: parallel && plainPath(parallel),
    }));

/** Gives each inner workflow as its plain path. */
function plainPathLookup(resolver: Resolver): Lookup {
  const paths = new Map<Manifest, Manifest>();

  return (call) => {
    const manifest = resolver.findLive(call)?.manifest;
    if (!manifest?.workflow) return manifest;

    if (!paths.has(manifest)) {
      const workflow = { steps: plainPath(manifest.workflow.steps) };
      paths.set(manifest, { ...manifest, workflow });
    }
    return paths.get(manifest);
  };
}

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

    const steps = plainPath(manifest.workflow.steps);

    return {
      appliesTo: (call) => !call.op && !call.job && !isResumed(call),

      admit(call) {
        for (const policy of policies.all.filter(alwaysAsks)) {
          const isHeld = (skill: string) => policies.covering(skill).includes(policy);
          const fault = lateApprovalIn(steps, plainPathLookup(resolver), isHeld);
          if (fault) return refuse(call, policy.name, `Under the policy ${policy.name}, ${fault}.`);
        }
        return undefined;
      },
    };
  },
} satisfies Feature;
