import { type ConnectionOptions, connect, createInbox, type Msg } from '@nats-io/transport-node';

// biome-ignore lint/suspicious/noExplicitAny: tests look into whatever came over the wire
export type Json = any;

export interface Heard {
  subject: string;
  reply: string | undefined;
  body: Json;
}

const encode = (body: unknown) =>
  typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body);

/** The index of the events is the one body that is not JSON. */
const decode = (message: Msg): Json =>
  message.data.length > 0 && message.subject !== 'skill.index' ? message.json() : undefined;

/** Plain NATS, as another language would speak it. Text and bytes go as they are, the rest as JSON. */
export async function openWire(server: string, options: ConnectionOptions = {}) {
  const nats = await connect({
    servers: server,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 50,
    ...options,
  });

  function publish(subject: string, body: unknown = '', reply?: string) {
    nats.publish(subject, encode(body), reply ? { reply } : undefined);
  }

  /** A list that grows with each message on the subject. */
  async function listen(subject: string, onMessage?: (heard: Heard) => void): Promise<Heard[]> {
    const all: Heard[] = [];

    nats.subscribe(subject, {
      callback(error, message) {
        if (error) return;

        const { subject, reply } = message;
        const heard = { subject, reply: reply || undefined, body: decode(message) };
        all.push(heard);
        onMessage?.(heard);
      },
    });
    await nats.flush();
    return all;
  }

  return {
    nats,
    publish,
    listen,

    /** The body of the first reply. */
    async request(subject: string, body: unknown = ''): Promise<Json> {
      return decode(await nats.request(subject, encode(body), { timeout: 30_000 }));
    },

    /** A list that grows with the body of each reply. */
    async gather(subject: string, body: unknown = ''): Promise<Json[]> {
      const bodies: Json[] = [];
      const inbox = createInbox(options.inboxPrefix);

      await listen(inbox, (heard) => bodies.push(heard.body));
      publish(subject, body, inbox);
      return bodies;
    },

    close: () => nats.close(),
  };
}

export type Wire = Awaited<ReturnType<typeof openWire>>;
