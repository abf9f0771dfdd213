import { setTimeout as delay } from 'node:timers/promises';
import { connect, defineSkill, type SkillDefinition, startRunner } from '../../../dist/index.js';
import type { Contender } from '../contender.js';
import echo from '../contenders/mesh.js';
import { dataOf, ECHO } from '../mesh.js';
import { MESSAGE_SCHEMA } from '../message.js';

/** The size of a mesh, and how it is called. */
export interface Shape {
  skills: number;
  runners: number;
  /** How many of the skills get the calls, in turn. */
  called: number;
  /** Every runner hosts every skill. Otherwise they are dealt out. */
  replicated?: boolean;
  capacity?: number;
  /** How long a skill waits, as if for I/O. */
  waitMs?: number;
  timeoutMs?: number;
}

const range = (length: number) => Array.from({ length }, (_, at) => at);

/** No two have the same schema, so that nothing compiled for one can serve another. */
function skillNumber(n: number, { waitMs }: Shape): SkillDefinition {
  const text = { ...MESSAGE_SCHEMA.properties.text, maxLength: 1000 + n };
  const schema = {
    ...MESSAGE_SCHEMA,
    properties: { ...MESSAGE_SCHEMA.properties, text },
  } as typeof MESSAGE_SCHEMA;

  return defineSkill({
    ...ECHO,
    name: `echo_${n}`,
    input_schema: schema,
    output_schema: schema,
    execute: (message) => (waitMs ? delay(waitMs, message) : message),
  });
}

/** The runners share one process, and each has a connection of its own. */
export const fleet = (shape: Shape): Contender => ({
  ...echo,

  services: {
    ...echo.services,

    async runner({ server }) {
      const { runners, replicated, capacity } = shape;
      const all = range(shape.skills).map((n) => skillNumber(n, shape));

      for (const at of range(runners)) {
        const skills = replicated ? all : all.filter((_, n) => n % runners === at);
        await startRunner({ server, skills, capacity });
      }
      return undefined;
    },
  },

  async agent({ server }) {
    const client = await connect({ server, agent: 'bench' });
    const names = range(shape.called).map((n) => `echo_${n}`);
    const options = shape.timeoutMs ? { timeout_ms: shape.timeoutMs } : undefined;

    return (message) =>
      client.invoke(names[message.id % names.length] ?? '', message, options).then(dataOf);
  },
});
