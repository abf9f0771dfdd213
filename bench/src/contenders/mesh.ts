import { connect, defineSkill, startRouter, startRunner } from '../../../dist/index.js';
import type { Contender } from '../contender.js';
import { meshTallies } from '../mesh-tallies.js';
import { MESSAGE_SCHEMA } from '../message.js';

const echo = defineSkill({
  name: 'echo',
  description: 'Returns the message that it is given.',
  input_schema: MESSAGE_SCHEMA,
  output_schema: MESSAGE_SCHEMA,
  execute: (message) => message,
});

/** The public exports at their defaults: validation, logs, metrics and stored events are all on. */
export default {
  services: {
    router: async ({ server }) => (await startRouter({ server, metricsPort: 0 })).metricsUrl,
    runner: async ({ server }) => void (await startRunner({ server, skills: [echo] })),
  },

  async agent({ server }) {
    const client = await connect({ server, agent: 'bench' });

    return async (message) => {
      const answer = await client.invoke('echo', message);
      if (!answer.ok) throw new Error(`${answer.error.code}: ${answer.error.message}`);
      return answer.data;
    };
  },

  tallies: meshTallies,
} satisfies Contender;
