import { connect, createInbox } from '@nats-io/transport-node';
import type { Contender } from '../contender.js';

const SUBJECT = 'echo';

const encode = (value: unknown) => Buffer.from(JSON.stringify(value));

/** One hop with the mesh's own NATS client, used the fast way: callbacks and one shared inbox. */
export default {
  services: {
    async responder({ server }) {
      const nats = await connect({ servers: server });

      nats.subscribe(SUBJECT, {
        callback: (_, request) => void request.respond(encode(request.json())),
      });
      await nats.flush();
      return undefined;
    },
  },

  async agent({ server }) {
    const nats = await connect({ servers: server });
    const inbox = createInbox();
    const waiting = new Map<number, (answer: unknown) => void>();

    nats.subscribe(inbox, {
      callback(_, reply) {
        const answer = reply.json<{ id: number }>();
        waiting.get(answer.id)?.(answer);
        waiting.delete(answer.id);
      },
    });

    return (message) =>
      new Promise((resolve) => {
        waiting.set(message.id, resolve);
        nats.publish(SUBJECT, encode(message), { reply: inbox });
      });
  },
} satisfies Contender;
