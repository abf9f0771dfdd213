import type { PolicyLookup } from '../policies/policies.js';
import type { Resolver } from '../registry/resolver.js';
import type { Skill } from '../registry/skill.js';
import { type Choice, versionChooser, withAssignment } from '../rollouts/assignment.js';
import type { Access } from '../teams/access.js';
import { type Call, callWith } from './call.js';
import type { Handler } from './feature.js';
import { isUntouched, notStarted, type Result } from './result.js';

export interface VersionSources {
  resolver: Pick<Resolver, 'findLive' | 'record' | 'held'>;
  access: Pick<Access, 'refusal' | 'resolve'>;
  policies: PolicyLookup;
  /** Gives the registry a last chance to learn of a skill before a call is refused. */
  lookAgain(found: () => boolean, deadline: number): Promise<void>;
}

const foundNoRunner = (result: Result) =>
  !result.outcome.ok && result.outcome.error.code === 'SKILL_UNAVAILABLE' && isUntouched(result);

/** Finds the version that a call means and, if the caller may use it, goes on with its features. */
export function resolveVersion(
  handlerOf: (skill: Skill) => Handler,
  sources: VersionSources,
): Handler {
  const { resolver, access, lookAgain } = sources;
  const choose = versionChooser(sources);

  async function proceed(call: Call, { skill, assignment }: Choice): Promise<Result> {
    const refusal = access.refusal(call.rights, skill.manifest.name, skill);
    if (refusal) return notStarted(call, refusal);

    const { warnings } = call.history;
    const warned = warnings.length;
    const deadline = call.deadline.noLaterThan(call.startedAt + skill.manifest.timeout_ms);
    const result = await handlerOf(skill)(
      withAssignment(callWith(call, { skill, deadline }), assignment),
    );

    // In a rolling deploy, the last runner of its version may leave while a call waits.
    const successor = foundNoRunner(result) ? choose(call) : undefined;
    if (!successor || successor.skill.key === skill.key) return result;

    // These were about the older version's reading of the input.
    warnings.length = warned;
    return proceed(call, successor);
  }

  async function proceedAfterAnotherLook(call: Call): Promise<Result> {
    await lookAgain(() => resolver.findLive(call.request) !== undefined, call.deadline.at);

    const resolved = access.resolve(call.rights, call.request);
    return resolved.ok ? proceed(call, { skill: resolved.data }) : notStarted(call, resolved);
  }

  return (call) => {
    const choice = choose(call);
    return choice ? proceed(call, choice) : proceedAfterAnotherLook(call);
  };
}
