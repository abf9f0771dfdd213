import { satisfies } from 'semver';
import type { Rollout } from '../../contracts/messages/rollout.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import { mayNeedApproval } from '../approvals/need.js';
import { Attachment } from '../pipeline/attachment.js';
import { ancestryOf, type Call } from '../pipeline/call.js';
import type { PolicyLookup } from '../policies/policies.js';
import type { Resolver } from '../registry/resolver.js';
import { runningRollout, type Skill } from '../registry/skill.js';
import type { Access } from '../teams/access.js';

/** A call's part in a rollout. */
export interface RolloutAssignment {
  readonly rollout: Rollout;
  /** Whether it falls within the rollout's percentage. */
  readonly isDrawn: boolean;
  /** Names the calls that were assigned together, such as one session's. Undefined for a call on its own. */
  readonly cohort: string | undefined;
}

export interface Choice {
  skill: Skill;
  assignment?: RolloutAssignment;
}

interface Registry {
  resolver: Pick<Resolver, 'findLive' | 'record' | 'held'>;
  access: Pick<Access, 'refusal'>;
  policies: PolicyLookup;
}

const ASSIGNMENT = new Attachment<RolloutAssignment>();

export const assignmentOf = (call: Call) => ASSIGNMENT.of(call);

export const withAssignment = (call: Call, assignment: RolloutAssignment | undefined): Call =>
  assignment ? ASSIGNMENT.attach(call, assignment) : call;

/** Calls with the same affinity get the same version. */
function affinityOf(call: Call, mayAsk: boolean): string | undefined {
  const requests = ancestryOf(call).map(({ request }) => request);
  const [session, task] = [requests.find((it) => it.session_id), requests.find((it) => it.task_id)];

  // An approval is for one version, so the call that is repeated must meet the same again.
  const repeat = mayAsk ? call.sent.canonical : call.request.idempotency_key;
  return session?.session_id ?? task?.task_id ?? call.user?.id ?? repeat ?? call.parent?.callId;
}

/** Every router assigns a call alike, and a call that is drawn at one percentage is drawn at any higher. */
function assign(call: Call, rollout: Rollout, affinity: string | undefined): RolloutAssignment {
  const { agent, callId, request } = call;
  const hash = sha256(canonicalJson([request.skill, rollout.version, agent, affinity ?? callId]));

  return {
    rollout,
    isDrawn: Number.parseInt(hash.slice(0, 8), 16) / 2 ** 32 < rollout.percent / 100,
    cohort: affinity && hash.slice(8, 16),
  };
}

/**
 * Finds the live version that a call gets. Where a rollout runs, a call that would take either of
 * its versions is assigned to one side.
 */
export function versionChooser({ resolver, access, policies }: Registry) {
  /** Undefined if the call has no part in the rollout. */
  function inRollout(call: Call, rollout: Rollout, usual: Skill | undefined): Choice | undefined {
    const { skill: name, version: wanted } = call.request;
    const fits = (version: string) => !wanted || satisfies(version, wanted);
    const isPinned = wanted === rollout.stable || wanted === rollout.version;
    if (isPinned || !fits(rollout.stable) || !fits(rollout.version)) return undefined;

    const candidate = resolver.findLive({ skill: name, version: rollout.version });
    if (!candidate || access.refusal(call.rights, name, candidate)) return undefined;

    const isCanary = rollout.mode === 'canary';
    if (isCanary && resolver.held(candidate)) return undefined;

    const mayAsk = [candidate, usual].some((it) => it && mayNeedApproval(it.manifest, policies));
    const drawn = assign(call, rollout, isCanary ? affinityOf(call, mayAsk) : undefined);
    const skill = isCanary && drawn.isDrawn ? candidate : usual;

    // Without the stable version there is nothing to compare with.
    const assignment = usual?.manifest.version === rollout.stable ? drawn : undefined;
    return skill && { skill, assignment };
  }

  return (call: Call): Choice | undefined => {
    const usual = resolver.findLive(call.request);
    const rollout = runningRollout(resolver.record(call.request.skill));

    return (rollout && inRollout(call, rollout, usual)) ?? (usual && { skill: usual });
  };
}
