import { defineSkill } from 'skillmesh';
import type { Json } from './wire.js';

/** A skill in code, which echoes its input unless told otherwise. */
export const skill = (name: string, fields: Json = {}) =>
  defineSkill({ name, description: `The ${name} skill.`, execute: (input) => input, ...fields });

/** Lets a test hold calls open, count them and let them go. */
export function gate() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  const inputs: Json[] = [];

  async function execute(input: Json) {
    inputs.push(input);
    await opened;
    return input;
  }

  return { execute, open, inputs };
}

export const codeOf = (answer: Json): string => (answer.ok ? 'ok' : answer.error.code);
