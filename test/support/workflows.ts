import { defineSkill, SkillError } from 'skillmesh';
import { skill } from './skills.js';
import type { Json } from './wire.js';

export const workflow = (name: string, steps: Json[], { output, ...fields }: Json = {}) =>
  defineSkill({
    name,
    description: `The ${name} workflow.`,
    workflow: { steps, output },
    ...fields,
  });

/** A step that calls the skill of its own name, unless told otherwise. */
export const step = (id: string, input: Json = {}, more: Json = {}) => ({
  id,
  skill: id,
  input,
  ...more,
});

/** A step that calls `act`, and is undone by `unact`. */
export const act = (id: string, input: Json = {}, more: Json = {}) =>
  step(
    id,
    { tag: id, ...input },
    { skill: 'act', undo: { skill: 'unact', input: { tag: `{{task.${id}.tag}}` } }, ...more },
  );

/** Skills that note each execution, as `name` or `name tag`. */
export function ledger() {
  const entries: string[] = [];

  const noting = (name: string, fields: Json = {}) =>
    skill(name, {
      errors: ['REFUSED'],
      ...fields,
      execute(input: Json, ctx: Json) {
        entries.push([name, input.tag].filter((it) => it !== undefined).join(' '));
        if (input.refuse) throw new SkillError('REFUSED', 'No.');
        return fields.execute ? fields.execute(input, ctx) : input;
      },
    });

  return { entries, noting };
}
