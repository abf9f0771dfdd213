import type { Answer } from '../../contracts/answer.js';
import type { Skill } from '../registry/skill.js';
import { admit } from './admit.js';
import type { Call, Handler, Services, Stage } from './call.js';
import { observe } from './observe.js';
import { resolveVersion } from './resolve-version.js';

export type Pipeline = (call: Call) => Promise<Answer>;

/** Every call takes this way: observe, admit, resolve and authorise, then that version's stages. */
export function createPipeline<More>(stages: Stage<More>[], services: Services & More): Pipeline {
  const built = new WeakMap<Skill, Handler>();

  function stagesOf(skill: Skill): Handler {
    let handler = built.get(skill);

    if (!handler) {
      const dispatch: Handler = (call) => services.dispatch(call, skill);
      handler = stages.reduceRight((next, stage) => stage(next, skill, services), dispatch);
      built.set(skill, handler);
    }
    return handler;
  }

  return observe(admit(resolveVersion(stagesOf, services), services), services);
}
