import { connect } from '@nats-io/transport-node';
import type { Answer } from '../../../dist/index.js';
import type { Contender } from '../contender.js';
import { dataOf } from '../mesh.js';
import mesh from './mesh.js';

/** What any language gets without a skillmesh client: one NATS request for each call. */
export default {
  ...mesh,

  async agent({ server }) {
    const nats = await connect({ servers: server });

    return async (input) => {
      const request = JSON.stringify({ skill: 'echo', input });
      const reply = await nats.request('skill.invoke', request, { timeout: 10_000 });
      return dataOf(reply.json<Answer>());
    };
  },
} satisfies Contender;
