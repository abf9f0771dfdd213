import { createHash } from 'node:crypto';
import { LONGEST_NAME, NAME_RULE } from '../../contracts/manifest/agent-skill.js';
import { isSkillName } from '../../contracts/names.js';

export const followsNameRule = (name: string): boolean =>
  name.length <= LONGEST_NAME && NAME_RULE.test(name);

/** The nearest name that the specification allows: `PDF Tools` becomes `pdf-tools`. */
export function conformingName(name: string): string {
  const plain = name.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase();
  const words = plain.match(/[a-z\d]+/g) ?? [];

  const joined = words.join('-');
  if (followsNameRule(joined) && !/(?![a-z])\p{L}/u.test(plain)) return joined;

  // Letters are lost here, so a digest keeps two such names apart.
  const digest = createHash('sha256').update(name.normalize()).digest('hex').slice(0, 8);
  const start = joined.slice(0, LONGEST_NAME - digest.length - 1).replace(/-$/, '');
  return `${start || 'skill'}-${digest}`;
}

/** The name as it is, wherever the mesh allows it. A skill's name cannot start with a digit. */
export function meshName(name: string): string {
  return isSkillName(name) ? name : conformingName(name).replace(/^(?=\d)/, 'skill-');
}
