import { AGENT_SKILL_TAG } from '../../contracts/manifest/agent-skill.js';
import type { SkillSummary } from '../../contracts/messages/agent.js';
import { wordsOf } from '../../contracts/names.js';

/** Some clients cut a tool's description at 2,048 characters. */
const TOPIC_CHARACTERS = 600;
const NAME_CHARACTERS = 1100;

/** Joins as many texts as fit in `characters`, and shows whether any were left out. */
function within(characters: number, texts: string[]): string {
  let left = characters;
  const fitting = texts.filter((text) => {
    left -= text.length + 2;
    return left >= 0;
  });

  return `${fitting.join(', ')}${fitting.length < texts.length ? ', and more' : ''}.`;
}

function topicsOf({ name, tags }: SkillSummary): Set<string> {
  const family = name.includes('.') ? name.split('.', 1) : [];
  // Every Agent Skill has this tag, so it says nothing of what one is about.
  const topics = [...family, ...tags.filter((it) => it !== AGENT_SKILL_TAG)];
  return new Set(topics.length > 0 ? topics : wordsOf(name).filter((word) => word.length > 3));
}

/** What a search can find: the largest topics, and names from each of them in turn. */
export function overviewOf(skills: readonly SkillSummary[]): string {
  const byTopic = new Map<string, string[]>();

  for (const skill of skills) {
    for (const topic of topicsOf(skill)) {
      const names = byTopic.get(topic) ?? [];
      byTopic.set(topic, names);
      names.push(skill.name);
    }
  }

  const topics = [...byTopic].sort(([, a], [, b]) => b.length - a.length);
  const inTurn = topics
    .flatMap(([, names]) => names.map((name, turn) => ({ name, turn })))
    .sort((a, b) => a.turn - b.turn);
  const names = new Set([...inTurn, ...skills].map((it) => it.name));

  const counted = topics.map(([topic, { length }]) => `${topic} (${length})`);
  const lines = [
    counted[0] && `Topics: ${within(TOPIC_CHARACTERS, counted)}`,
    names.size > 0 && `Skills: ${within(NAME_CHARACTERS, [...names])}`,
  ];
  return lines.filter(Boolean).join('\n');
}
