import {
  type Client,
  connect,
  defineSkill,
  type Outcome,
  startRouter,
  startRunner,
} from '../../dist/index.js';
import type { Call, Contender, Setting } from './contender.js';
import { meshTallies } from './mesh-tallies.js';
import { MESSAGE_SCHEMA, type Message } from './message.js';

export const ECHO = {
  name: 'echo',
  description: 'Returns the message that it is given.',
  input_schema: MESSAGE_SCHEMA,
  output_schema: MESSAGE_SCHEMA,
  execute: (message: object) => message as Message,
};

export function dataOf<Data>(answer: Outcome<Data>): Data {
  if (!answer.ok) throw new Error(`${answer.error.code}: ${answer.error.message}`);
  return answer.data;
}

/** The public exports at their defaults: validation, logs, metrics and stored events are all on. */
export const mesh = (
  callWith: (client: Client, setting: Setting) => Call,
  skill = defineSkill(ECHO),
): Contender => ({
  services: {
    router: async ({ server }) => (await startRouter({ server, metricsPort: 0 })).metricsUrl,
    runner: async ({ server }) => void (await startRunner({ server, skills: [skill] })),
  },
  agent: async (setting) =>
    callWith(await connect({ server: setting.server, agent: 'bench' }), setting),
  tallies: meshTallies,
});
