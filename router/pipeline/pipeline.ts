import type { Answer } from '../../contracts/answer.js';
import type { Skill } from '../registry/skill.js';
import { admit } from './admit.js';
import type { Call, Handler, Services, Stage } from './call.js';
import { guardEffects } from './guard-effects.js';
import { honourState } from './honour-state.js';
import { inheritDryRun } from './inherit-dry-run.js';
import { observe } from './observe.js';
import { rateLimit } from './rate-limit.js';
import { resolveVersion } from './resolve-version.js';
import { retry } from './retry.js';
import { validateInput } from './validate-input.js';
import { validateOutput } from './validate-output.js';

/** What happens to a call once its skill is known, from the outside in. Dispatch comes last. */
const STAGES: Stage[] = [
  honourState,
  inheritDryRun,
  validateInput,
  rateLimit,
  guardEffects,
  retry,
  validateOutput,
];

/** Every call takes this way: observe, admit, resolve and authorise, then that version's stages. */
export function createPipeline(services: Services): (call: Call) => Promise<Answer> {
  const built = new WeakMap<Skill, Handler>();

  function stagesOf(skill: Skill): Handler {
    let handler = built.get(skill);

    if (!handler) {
      const dispatch: Handler = (call) => services.dispatch(call, skill);
      handler = STAGES.reduceRight((next, stage) => stage(next, skill, services), dispatch);
      built.set(skill, handler);
    }
    return handler;
  }

  return observe(admit(resolveVersion(stagesOf, services)), services);
}
