import type { Outcome } from '../../contracts/answer.js';
import { cardOf } from '../../contracts/messages/cards.js';
import type { Emit } from '../../contracts/messages/events.js';
import { FindRequest, LONGEST_REQUEST, type Shortlist } from '../../contracts/messages/find.js';
import { namesOf, type Principal } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import { newId } from '../../util/ids.js';
import { firstCharacters } from '../../util/text.js';
import type { Breakers } from '../breakers/breakers.js';
import type { Resolver } from '../registry/resolver.js';
import type { Settings } from '../settings.js';
import type { Access } from '../teams/access.js';
import type { Rights } from '../teams/rights.js';
import type { Teams } from '../teams/teams.js';
import type { Decisions } from './decisions.js';
import type { RecentSkills } from './recent-skills.js';
import type { SkillIndex } from './skill-index.js';
import { withTimeout } from './with-timeout.js';

/** How many characters of a request are stored for later feedback. */
const LONGEST_LESSON = 500;

const readFind = reader(FindRequest, 'the request');

export interface FindingNeeds {
  resolver: Resolver;
  access: Access;
  teams: Teams;
  breakers: Breakers;
  settings: Settings;
  emit: Emit;
  catchUp(): Promise<void>;
}

interface Memory {
  index: SkillIndex;
  decisions: Decisions;
  recentSkills: RecentSkills;
}

/** Answers `skill.find`. */
export function finding(services: FindingNeeds, { index, decisions, recentSkills }: Memory) {
  const { resolver, access, teams, breakers, settings, emit, catchUp } = services;

  function offered(name: string, rights: Rights) {
    const skill = resolver.findLive({ skill: name });
    const isActive = (resolver.record(name)?.state ?? 'active') === 'active';
    return skill && isActive && access.sees(rights, name, skill) ? skill : undefined;
  }

  function health(name: string): number {
    const manifest = resolver.find({ skill: name })?.manifest;
    return !manifest || manifest.breaker === false ? 1 : breakers.of(manifest).health;
  }

  return async function find(body: unknown, who: Principal): Promise<Outcome<Shortlist>> {
    const startedAt = performance.now();
    const request = readFind(body);
    if (!request.ok) return request;

    const { query, top_k: topK, tags, session_id, trace_id } = request.data;
    const keep = settings.current.routing?.keep_requests ?? 'judged';
    const decision_id = newId();

    const held = keep === 'none' ? undefined : firstCharacters(query.trim(), LONGEST_LESSON);
    const storing = withTimeout(decisions.add(who, decision_id, { trace_id, request: held }));
    const [recent] = await Promise.all([
      session_id ? withTimeout(recentSkills.of(who, session_id)) : undefined,
      catchUp(),
    ]);

    const [agent, rights] = [who.agent, teams.of(who)];
    const usable = (name: string) => offered(name, rights) !== undefined;
    const found = await index.find(query, { topK, tags, agent, recent, usable, health });
    const { mode, hint, skills: candidates } = found;

    const skills = candidates.flatMap((candidate) => {
      const skill = offered(candidate.name, rights);
      return skill ? { ...candidate, card: cardOf(skill.manifest) } : [];
    });
    await storing;

    emit({
      type: 'route.decided',
      trace_id,
      ...namesOf(who),
      decision_id,
      mode,
      candidates,
      duration_ms: Math.round((performance.now() - startedAt) * 1000) / 1000,
      query: keep === 'all' ? firstCharacters(query.trim(), LONGEST_REQUEST) : undefined,
    });
    return { ok: true, data: { decision_id, mode, hint, skills } };
  };
}
