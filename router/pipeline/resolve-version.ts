import type { Skill } from '../registry/skill.js';
import type { Call, Handler, Services } from './call.js';

export function resolveVersion(stagesOf: (skill: Skill) => Handler, services: Services): Handler {
  const { resolver, lookAgain } = services;

  function proceed(call: Call, skill: Skill) {
    call.skill = skill;
    call.deadline = Math.min(call.deadline, call.startedAt + skill.manifest.timeout_ms);
    return stagesOf(skill)(call);
  }

  async function proceedAfterAnotherLook(call: Call) {
    await lookAgain(() => resolver.findLive(call.request) !== undefined, call.deadline);

    const resolved = resolver.resolve(call.request);
    return resolved.ok ? proceed(call, resolved.data) : resolved;
  }

  return (call) => {
    const skill = resolver.findLive(call.request);
    return skill ? proceed(call, skill) : proceedAfterAnotherLook(call);
  };
}
