import { distance } from 'fastest-levenshtein';

export const SKILL_NAME = /^[A-Za-z][A-Za-z0-9_-]*(\.[A-Za-z][A-Za-z0-9_-]*)*$/;

/** A skill's name, or the start of one followed by `*`. */
export const SKILL_PATTERN = /^([A-Za-z][\w.-]*\*?|\*)$/;

/** Agents, owners and runners are named by one subject token. */
export const TOKEN = /^[A-Za-z0-9_-]{1,64}$/;

export const isSkillName = (name: string) => name.length <= 128 && SKILL_NAME.test(name);

export const ROLES = ['agent', 'runner', 'approver', 'operator', 'router'] as const;
export type Role = (typeof ROLES)[number];

/** The field that names one of each zone. */
export const ZONE_IDS = { user: 'session_id', task: 'task_id', skill: 'call_id' } as const;

export const ANONYMOUS = 'anonymous';
export const DEFAULT_OWNER = 'default';

export const versionKey = (skill: { name: string; version: string }) =>
  `${skill.name}@${skill.version}`;

export const wordsOf = (name: string) =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1_$2')
    .toLowerCase()
    .split(/[\s._-]+/);

/** From 0 for the same name to 1 for nothing alike. Case, separators and word order cost little. */
function nameDistance(wanted: string[], known: string[]): number {
  const [a, b] = [wanted.join(''), known.join('')];
  const misspelling = distance(a, b) / Math.max(a.length, b.length, 1);

  const shared = wanted.filter((word) => known.includes(word)).length;
  const contained = shared >= Math.min(wanted.length, known.length);
  const rewording = 1 - (2 * shared) / (wanted.length + known.length);

  return Math.min(misspelling, 0.05 + (contained ? rewording / 2 : rewording));
}

/** The known names that a mistaken one most likely meant, best first. */
export function nearestNames(wanted: string, known: Iterable<string>, most = 3): string[] {
  const words = wordsOf(wanted.slice(0, 128));

  return [...known]
    .map((name) => ({ name, remoteness: nameDistance(words, wordsOf(name)) }))
    .filter((candidate) => candidate.remoteness <= 0.4)
    .sort((a, b) => a.remoteness - b.remoteness)
    .slice(0, most)
    .map((candidate) => candidate.name);
}

export function didYouMean(wanted: string, known: Iterable<string>): string {
  const [nearest] = nearestNames(wanted, known, 1);
  return nearest ? ` (did you mean "${nearest}"?)` : '';
}

export const AUDIT_KINDS = ['call', 'change', 'decision'] as const;
export const AUDIT_OUTCOMES = ['ok', 'failed', 'refused', 'unknown'] as const;
