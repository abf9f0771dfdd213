import { waitForJetStream } from '../../bus/jetstream/prepare.js';
import type { ServiceContext } from '../../bus/service.js';
import type { Call } from '../pipeline/call.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import type { Result } from '../pipeline/result.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Changes } from '../registry/changes.js';
import { Decisions } from './decisions.js';
import { Embedder } from './embedder.js';
import { type FindingNeeds, finding } from './finding.js';
import { learning } from './learning.js';
import { Lessons } from './lessons.js';
import type { Model } from './models/model.js';
import { RecentSkills } from './recent-skills.js';
import { SkillIndex } from './skill-index.js';
import { withTimeout } from './with-timeout.js';

type SelectionNeeds = FindingNeeds & { catalogue: Catalogue; changes: Changes };

/** All that a router needs to choose skills for a request, and to learn from what comes of it. */
export async function openSelection(
  service: ServiceContext,
  services: SelectionNeeds,
  model?: Model,
) {
  const { bus, log } = service;
  const embedder = model && new Embedder(bus, log, model);
  const index = new SkillIndex(services, embedder);
  const lessons = new Lessons(bus, log, index.selector, model?.id);
  const decisions = new Decisions(bus);
  const recentSkills = new RecentSkills(bus);

  await Promise.all(
    [lessons, decisions.store, recentSkills.store].map((part) =>
      waitForJetStream<unknown>(service, () => part.open()),
    ),
  );
  services.settings.follow(({ routing = {} }) => index.selector.configure(routing));
  void index.refresh();

  return {
    find: finding(services, { index, decisions, recentSkills }),
    ...learning(services, decisions, lessons),

    /** Only an agent's own calls count, not those that follow from them. */
    noteCall({ call, outcome }: Result): void {
      const { request, parent, skill } = call;
      if (request.session_id && outcome.ok && skill && !parent) {
        recentSkills.note(call, request.session_id, skill.manifest.name);
      }
    },

    /** Stores a model's choice before it is answered, since any router may get the feedback next. */
    notingChoices(invoke: Pipeline): Pipeline {
      async function noted(call: Call, decisionId: string) {
        const ended = await invoke(call);
        const chosen = ended.result.call.skill?.manifest.name;

        if (chosen) await withTimeout(decisions.noteCall(call, decisionId, chosen));
        return ended;
      }

      return (call) => {
        const { decision_id } = call.request;
        return decision_id ? noted(call, decision_id) : invoke(call);
      };
    },

    close(): void {
      embedder?.close();
      lessons.close();
    },
  };
}

export type Selection = Awaited<ReturnType<typeof openSelection>>;
