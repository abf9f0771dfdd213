import { setTimeout as delay } from 'node:timers/promises';
import type { NatsConnection, Subscription } from '@nats-io/transport-node';
import { type Client, connect, parseJson, toJson } from 'skillmesh/client';
import { expect, vi } from 'vitest';
import type { Json } from './wire.js';

export interface Scenario {
  name: string;
  agent?: string | null;
  steps: Json[];
}

interface Request {
  subject: string;
  reply: string | undefined;
  text: string;
  body: Json;
}

const isPlain = (value: Json) => value?.constructor === Object;

/** One scenario of `test/vectors/client`, whose README explains the steps. */
class Play {
  readonly #names = new Map<string, unknown>();
  readonly #calls = new Map<string, { result: Promise<Json>; startedAt: number }>();
  readonly #replies = new Map<string, string>();
  readonly unexpected: Request[] = [];
  #router: Subscription | undefined;

  constructor(
    private readonly nats: NatsConnection,
    private readonly mesh: Client,
    private readonly suffix: string,
  ) {}

  async take(step: Json): Promise<void> {
    if (step.call) this.#call(step);
    else if (step.sends) await this.#sends(step);
    else if ('gives' in step || step.fails) await this.#returns(step);
    else if (step.router) await this.#switchRouter(step.router);
    else if (step.publish) this.nats.publish(step.publish);
    else if (step.reply) {
      const subject = this.#replies.get(step.to ?? 'last') as string;
      this.nats.publish(subject, toJson(this.#filled(step.reply)));
    } else {
      await delay(step.quiet_ms);
      expect(this.unexpected).toEqual([]);
    }
  }

  #call({ call, args, options, user, as = 'last' }: Json): void {
    const client: Json = user ? this.mesh.onBehalfOf(user) : this.mesh;
    const method = call.split('.').reduce((owner: Json, name: string) => owner[name], client);

    const startedAt = performance.now();
    const result = method(...this.#filled(args), this.#filled(options));
    if (call !== 'cancel') this.#calls.set(as, { result, startedAt });
  }

  async #sends({ sends, body, text_has = [], as = 'last' }: Json): Promise<void> {
    await vi.waitUntil(() => this.unexpected.length, { timeout: 30_000, interval: 10 });
    const request = this.unexpected.shift() as Request;
    if (request.body.resent === false) delete request.body.resent;

    expect(request.subject).toBe(`skill.${sends}${this.suffix}`);
    expect(request.body).toEqual(this.#filled(body, request.body));
    for (const text of text_has) expect(request.text).toContain(text);

    if (!request.reply) return;
    this.#replies.set('last', request.reply).set(as, request.reply);
    this.#names.set('$reply', request.reply);
  }

  async #returns({ gives, fails, of = 'last', not_before_ms = 0 }: Json): Promise<void> {
    const { result, startedAt = 0 } = this.#calls.get(of) ?? {};
    const outcome = (await result) ?? null;

    if (fails) expect(outcome).toMatchObject({ ok: false, error: fails });
    else expect(toJson(outcome)).toBe(toJson(this.#filled(gives)));
    expect(performance.now() - startedAt).toBeGreaterThanOrEqual(not_before_ms);
  }

  async #switchRouter(state: 'up' | 'down'): Promise<void> {
    this.#router?.unsubscribe();

    if (state === 'up') {
      this.#router = this.nats.subscribe(`skill.*${this.suffix}`, {
        callback: (_error, message) => {
          const [{ subject, reply }, text] = [message, message.string()];
          if (subject === 'skill.changed') return;

          for (const body of [parseJson(text)].flat())
            this.unexpected.push({ subject, reply, text, body });
        },
      });
    }
    await this.nats.flush();
  }

  /** The pattern with its placeholders replaced. Where `actual` fits one, it is replaced by that. */
  #filled(pattern: Json, actual?: Json): Json {
    if (pattern === '$any') return actual ?? pattern;
    if (pattern === '$nan') return Number.NaN;

    if (typeof pattern === 'string' && pattern.startsWith('$')) {
      const isNew = !this.#names.has(pattern) && ![...this.#names.values()].includes(actual);
      if (isNew) this.#names.set(pattern, actual);
      return this.#names.get(pattern) ?? pattern;
    }

    if (Array.isArray(pattern)) return pattern.map((it, at) => this.#filled(it, actual?.[at]));
    if (!isPlain(pattern)) return pattern;

    const { $letters, $between } = pattern;
    if ($letters) return 'x'.repeat($letters);
    if ($between) return actual >= $between[0] && actual <= $between[1] ? actual : pattern;

    const fill = ([key, it]: [string, Json]) => [key, this.#filled(it, actual?.[key])];
    return Object.fromEntries(Object.entries(pattern).map(fill));
  }
}

export async function play(
  { server, nats }: { server: string; nats: NatsConnection },
  { agent, steps }: Scenario,
): Promise<void> {
  const name = agent === undefined ? crypto.randomUUID() : (agent ?? undefined);
  const mesh = await connect({ server, agent: name });
  const scenario = new Play(nats, mesh, name ? `.${name}` : '');

  for (const step of [{ router: 'up' }, ...steps]) await scenario.take(step);

  await mesh.close();
  await nats.flush();
  expect(scenario.unexpected).toEqual([]);
}
