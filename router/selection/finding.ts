import type { Outcome } from '../../contracts/answer.js';
import { cardOf } from '../../contracts/cards.js';
import type { Emit } from '../../contracts/events.js';
import {
  Feedback,
  FindRequest,
  type Lesson,
  type Shortlist,
} from '../../contracts/find-messages.js';
import { newId } from '../../contracts/ids.js';
import type { Manifest } from '../../contracts/manifest.js';
import { reader } from '../../contracts/schema/reader.js';
import { selectorOf } from '../../selection/index.js';
import type { Catalogue } from '../registry/catalogue.js';
import type { Resolver } from '../registry/resolver.js';
import type { Access } from '../teams/access.js';
import type { Teams } from '../teams/teams.js';

const readFind = reader(FindRequest, 'the request');
const readFeedback = reader(Feedback, 'the request');

interface Services {
  catalogue: Catalogue;
  resolver: Resolver;
  access: Access;
  teams: Teams;
  emit: Emit;
  catchUp(): Promise<void>;
}

export function finding({ catalogue, resolver, access, teams, emit, catchUp }: Services) {
  async function find(body: unknown, agent: string): Promise<Outcome<Shortlist>> {
    const startedAt = performance.now();
    const request = readFind(body);
    if (!request.ok) return request;

    await catchUp();

    const { query, top_k, tags = [], trace_id } = request.data;
    const usable = new Map<string, Manifest>();

    for (const name of catalogue.names) {
      const skill = resolver.findLive({ skill: name });
      if (!skill || (catalogue.record(name)?.state ?? 'active') !== 'active') continue;
      if (!access.sees(teams.ofAgent(agent), name, skill)) continue;
      if (tags.every((tag) => skill.manifest.tags.includes(tag))) usable.set(name, skill.manifest);
    }

    const selector = await selectorOf([...usable.values()]);
    const { mode, skills: candidates } = await selector.find(query, { topK: top_k });
    const decision_id = newId();
    const duration_ms = performance.now() - startedAt;
    emit({
      type: 'route.decided',
      trace_id,
      agent,
      decision_id,
      mode,
      candidates,
      duration_ms,
      query,
    });

    const skills = candidates.flatMap((it) => {
      const manifest = usable.get(it.name);
      return manifest ? { ...it, card: cardOf(manifest) } : [];
    });
    return { ok: true, data: { decision_id, mode, skills } };
  }

  function feedback(body: unknown, agent: string): Outcome<Lesson> {
    const request = readFeedback(body);
    if (!request.ok) return request;

    const { decision_id, skill, helpful = true } = request.data;
    emit({ type: 'route.feedback', agent, decision_id, skill, helpful });
    return { ok: true, data: { skill, learned: false } };
  }

  return { find, feedback };
}
