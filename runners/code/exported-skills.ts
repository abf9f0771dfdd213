import { isObject } from '../../util/json.js';
import { importFile } from './import-file.js';
import type { SkillDefinition } from './skill-code.js';

export const isDefinition = (value: unknown): value is SkillDefinition =>
  isObject(value) && isObject(value.manifest) && isObject(value.code);

/** An export is a skill, or a list or a plain object of them. A CommonJS file may hold those in turn. */
function definitionsIn(value: unknown, levels: number): SkillDefinition[] {
  if (isDefinition(value)) return [value];

  const isPlain = isObject(value) && Object.getPrototypeOf(value) === Object.prototype;
  if (levels === 0 || !(isPlain || Array.isArray(value))) return [];
  return Object.values(value).flatMap((it) => definitionsIn(it, levels - 1));
}

const byVersion = (a: SkillDefinition, b: SkillDefinition) =>
  `${a.manifest.version ?? ''}`.localeCompare(`${b.manifest.version ?? ''}`, 'en', {
    numeric: true,
  });

/**
 * Imports a file of many skills, and gives them by label. A label is the skill's name, so it lasts
 * through edits. Further skills of that name, such as later versions, are `name(2)` and so on.
 */
export async function exportedSkills(file: string): Promise<Map<string, SkillDefinition>> {
  const exported = await importFile<object>(file);
  // jiti's view of a module falls back on its default export, so only its own keys are read.
  const found = definitionsIn({ ...exported }, 3);

  const skills = new Map<string, SkillDefinition>();
  const counts = new Map<unknown, number>();

  for (const skill of [...new Set(found)].sort(byVersion)) {
    const { name } = skill.manifest;
    const count = (counts.get(name) ?? 0) + 1;

    counts.set(name, count);
    skills.set(count === 1 ? `${name}` : `${name}(${count})`, skill);
  }
  return skills;
}
