import { readFileSync } from 'node:fs';
import { connect, parseJson } from 'skillmesh/client';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { play, type Scenario } from '../support/client-scenario.js';
import { startNats, type TestNats } from '../support/nats.js';
import { inRepository } from '../support/repository.js';
import { type Json, openWire, type Wire } from '../support/wire.js';

const read = (file: string) => readFileSync(inRepository(`test/vectors/client/${file}`), 'utf8');

const scenarios = ['requests.json', 'resending.json'].flatMap((file) =>
  parseJson<Scenario[]>(read(file)),
);
const names = JSON.parse(read('names.json'));

let server: TestNats;
let wire: Wire;
let plays: Promise<void>[];

beforeAll(async () => {
  server = await startNats({ config: read('nats.conf') });
  wire = await openWire(server.url);

  // Many wait for real timeouts, so all begin now.
  plays = scenarios.map((it) => play({ server: server.url, nats: wire.nats }, it));
  void Promise.allSettled(plays);
});

afterAll(async () => {
  await wire.close();
  await server.close();
});

test.for(scenarios.map(({ name }, index) => [name, index] as const))(
  '%s',
  ([, index]) => plays[index],
);

test.for<string>(names.agents)('an agent may be named %j', async (agent) => {
  await (await connect({ server: server.url, agent })).close();
});

test.for<string>(names.not_agents)('no agent may be named %j', async (agent) => {
  await expect(connect({ server: server.url, agent })).rejects.toThrow("An agent's name is");
});

test.for<Json>(names.not_users)('%j is no user', async (user) => {
  const mesh = await connect({ server: server.url });

  expect(() => mesh.onBehalfOf(user)).toThrow('needs a user');
  await mesh.close();
});
