import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Policy } from '../../contracts/policies/policy.js';
import type { Step } from '../../contracts/workflow/workflow.js';
import type { Lookup } from '../../workflows/check/data-flow.js';
import { lateApprovalSearch } from '../../workflows/check/late-approval.js';
import { reached } from '../../workflows/check/order.js';
import { isResumed } from '../keys/durable-run.js';
import { isForwardedJob } from '../meshes/forwarded-job.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Resolver } from '../registry/resolver.js';
import type { PolicyLookup } from './policies.js';
import { refuse } from './refusal.js';

/** Copies a tree of steps, with only those that a search is to count. */
type StepFilter = (steps: Step[]) => Step[];

/** Every step that a run may take. Undos are left out, since one that a policy holds waits for its approver. */
export const possibleSteps: StepFilter = (list) =>
  list.map(({ undo: _undo, steps, parallel, else: otherwise, on_error, ...step }) => ({
    ...step,
    steps: steps && possibleSteps(steps),
    parallel: parallel && possibleSteps(parallel),
    else: otherwise && possibleSteps(otherwise),
    on_error: on_error && { steps: possibleSteps(on_error.steps) },
  }));

/** The steps that every run takes unless one fails. */
const unconditionalSteps: StepFilter = (list) =>
  list
    .filter(({ when, for_each }) => !when && for_each === undefined)
    .map(({ undo: _undo, on_error: _onError, steps, parallel, ...step }) => ({
      ...step,
      steps: steps && unconditionalSteps(steps),
      parallel: parallel && unconditionalSteps(parallel),
    }));

/** Looks skills up, and applies the filter to those that are workflows. */
function filteredLookup(filter: StepFilter, resolver: Resolver): Lookup {
  const known = new Map<Manifest, Manifest>();

  return (call) => {
    const manifest = resolver.findLive(call)?.manifest;
    if (!manifest?.workflow) return manifest;

    if (!known.has(manifest))
      known.set(manifest, { ...manifest, workflow: { steps: filter(manifest.workflow.steps) } });
    return known.get(manifest);
  };
}

interface Search {
  filter: StepFilter;
  isHeld(skill: string): boolean;
  resolver: Resolver;
}

/** Names a step that a policy would hold after an earlier step has had an effect, also in an inner workflow. */
export function lateApprovalIn(
  all: Step[],
  { filter, isHeld, resolver }: Search,
): string | undefined {
  const [steps, lookup] = [filter(all), filteredLookup(filter, resolver)];
  const inner = reached(steps, lookup).map((it) => it.workflow?.steps ?? []);

  const [late] = [steps, ...inner].flatMap(lateApprovalSearch(lookup, ({ name }) => isHeld(name)));
  if (!late) return undefined;
  return `${late.asking} needs approval when ${late.effect} has had its effect. Run it as a job, so that it can wait`;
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
    const { workflow, read_only } = manifest;
    if (!workflow || read_only) return undefined;

    return {
      appliesTo: (call) => !call.op && !call.job && !isForwardedJob(call) && !isResumed(call),

      admit(call) {
        for (const policy of policies.all.filter(alwaysAsks)) {
          const isHeld = (skill: string) => policies.covering(skill).includes(policy);
          const fault = lateApprovalIn(workflow.steps, {
            filter: unconditionalSteps,
            isHeld,
            resolver,
          });
          if (fault) return refuse(call, policy.name, `Under the policy ${policy.name}, ${fault}.`);
        }
        return undefined;
      },
    };
  },
} satisfies Feature;
