import { randomUUID } from 'node:crypto';
import { type Heard, type Json, openWire } from './wire.js';

interface Options {
  /** Manifests, or just their names. */
  skills: (string | object)[];
  owner?: string;
  capacity?: number;
  features?: string[];
  /** Gives a result without its id, or nothing to leave the call open. Default: echoes the input. */
  answer?(request: Json): object | undefined;
}

/** A runner written from the protocol alone, whose every move a test controls. */
export async function startWireRunner(server: string, options: Options) {
  const { owner = 'default', capacity, features } = options;
  const { answer = (request) => ({ ok: true, data: request.input }) } = options;
  const id = randomUUID();
  const wire = await openWire(server);

  const open: { request: Json; finish(result?: object): void }[] = [];

  function receive({ body, reply = '' }: Heard) {
    for (const request of [body].flat()) {
      const finish = (result: object = { ok: true, data: request.input }) =>
        wire.publish(reply, { id: request.id, ...result });

      const result = answer(request);
      if (result) finish(result);
      else open.push({ request, finish });
    }
  }

  const messages = await wire.listen(`skill.run.${owner}.${id}`, receive);

  const skills = options.skills.map((it) =>
    typeof it === 'string' ? { name: it, description: `The ${it} skill.` } : it,
  );
  const announcement = { protocol: 1, runner_id: id, skills, capacity, features };
  const announced = await wire.request(`skill.announce.${owner}`, announcement);

  const beat = (fields: object = {}) =>
    wire.publish(`skill.heartbeat.${owner}`, { runner_id: id, state: 'ready', ...fields });
  const timer = setInterval(beat, 1000);

  return {
    id,
    wire,
    announced,
    /** Each message that it was sent. */
    messages,
    /** The calls that `answer` left open. */
    open,
    beat,
    fallSilent: () => clearInterval(timer),

    async crash() {
      clearInterval(timer);
      await wire.nats.drain();
    },

    async close() {
      if (wire.nats.isClosed()) return;

      clearInterval(timer);
      beat({ state: 'left' });
      await wire.nats.drain();
    },
  };
}
