import type { Manifest } from '../../contracts/manifest/manifest.js';
import { namesOf } from '../../contracts/messages/user.js';
import {
  callOf,
  certainSteps,
  type Step,
  type StepCall,
} from '../../contracts/workflow/workflow.js';
import { isResumed } from '../keys/durable-run.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import type { Resolver } from '../registry/resolver.js';
import { askToConnect } from './ask-to-connect.js';
import type { Credentials } from './credentials.js';

/** The calls that every successful run makes, and their undos. */
const certainCalls = (steps: Step[]): StepCall[] =>
  certainSteps(steps).flatMap((step) => [callOf(step) ?? [], step.undo ?? []].flat());

/**
 * Asks for the credentials that a workflow is sure to need before it has had any effect, and before
 * a person approves it. A step that may be skipped asks when it is reached.
 */
export const workflowCredentials = {
  name: 'workflowCredentials',
  inShadows: false,
  inTests: false,

  phasesFor(
    { manifest },
    { credentials, resolver }: { credentials: Credentials; resolver: Resolver },
  ): Phases | undefined {
    if (!manifest.workflow) return undefined;
    const { upstreams, grants } = credentials;

    /** The skills that it is sure to call, through inner workflows too. */
    function certainSkills(): Set<Manifest> {
      const skills = new Set([manifest]);

      // A set's iterator also visits those that are added on the way.
      for (const { workflow } of skills) {
        for (const wanted of certainCalls(workflow?.steps ?? [])) {
          const called = resolver.findLive(wanted)?.manifest;
          if (called) skills.add(called);
        }
      }
      return skills;
    }

    return {
      // A run that is under way must get as far as its undos.
      appliesTo: (call) => upstreams.areSetUp && !isResumed(call),

      async admit(call) {
        for (const skill of certainSkills()) {
          const upstream = skill.credential && upstreams.forSkill(skill, skill.credential);
          if (!upstream) continue;
          if (!upstream.ok) return upstream;
          if (upstream.data.kind === 'client_credentials') continue;

          const grant = await grants.find(upstream.data, namesOf(call), call.deadline.at);
          if (!grant.ok) return grant;
          if (!grant.data) return askToConnect(call, upstream.data, credentials);
        }
        return undefined;
      },
    };
  },
} satisfies Feature;
