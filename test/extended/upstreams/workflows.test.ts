// Workflows whose steps or undos need a user's credential.
import { SkillError } from 'skillmesh';
import { expect, test } from 'vitest';
import { API_KEY, accountIn, CONNECT, credentialMesh, relay } from '../../credentials/mesh.js';
import { codeOf, gate, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';

const config = { connect: CONNECT, credentials: { crm: API_KEY } };
const MISSING = 'AUTHORIZATION_REQUIRED';

test('a workflow asks before its first effect if it can, and otherwise invites no repeat', async () => {
  const book = gate();
  book.open();
  const flow = (...steps: Json[]) => ({
    workflow: { steps: steps.map((it, at) => ({ id: `s${at}`, ...it })) },
  });
  const maybe = { skill: 'whoami', when: 'true' };

  const { alice } = await credentialMesh({
    config,
    code: [skill('book', { execute: book.execute }), skill('unbook')],
    skills: {
      whoami: {},
      sure: flow({ skill: 'book' }, { skill: 'whoami' }),
      outer: flow({ skill: 'book' }, { skill: 'sure' }),
      undoing: flow({ skill: 'book', undo: { skill: 'whoami' } }),
      undone: flow({ skill: 'book', undo: { skill: 'unbook' } }, maybe),
      stuck: flow({ skill: 'book' }, maybe),
      skipping: flow({ skill: 'whoami', when: 'false' }, { skill: 'unbook' }),
    },
  });
  const run = (name: string): Promise<Json> => alice.invoke(name, {});

  for (const name of ['sure', 'outer', 'undoing']) expect(codeOf(await run(name))).toBe(MISSING);
  expect(book.inputs).toEqual([]);
  expect(codeOf(await run('skipping'))).toBe('ok');

  const details = { credential: 'crm', url: expect.any(String) };
  expect((await run('undone')).error).toMatchObject({ code: MISSING, details });
  expect((await run('stuck')).error).toMatchObject({ code: 'WORKFLOW_FAILED', details });

  await alice.credentials.set('crm', 'key-of-alice');
  expect(accountIn(await run('outer'))).toBe('alice');
});

test('a workflow runs again under its key once the user has connected, unless a step was cut short', async () => {
  const payments: string[] = [];
  const payThenAsk = (input: Json, ctx: Json) => {
    payments.push(input.for);
    return relay(input, ctx);
  };
  const booked = { id: 'book', skill: 'book', undo: { skill: 'book' } };
  const pay = (name: string) => ({ id: 'pay', skill: 'pay', input: { for: name } });
  const ask = { id: 'ask', skill: 'whoami', when: 'true' };
  const flow = (...steps: Json[]) => ({ workflow: { steps } });

  const { alice } = await credentialMesh({
    config,
    code: [skill('book'), skill('pay', { calls: ['whoami', 'clean'], execute: payThenAsk })],
    skills: {
      whoami: {},
      clean: flow(booked, ask),
      paying: flow(booked, pay('paying')),
      inner: flow(booked, pay('outer')),
      relaying: flow({ id: 'pay', skill: 'pay', input: { for: 'relaying', callee: 'clean' } }),
      outer: flow(booked, { id: 'inner', skill: 'inner' }),
      catching: flow(booked, { ...pay('catching'), on_error: { steps: [ask] } }),
    },
  });
  const cutShort = ['paying', 'outer', 'catching'];
  const run = (name: string): Promise<Json> => alice.invoke(name, {}, { idempotency_key: name });

  expect(codeOf(await run('clean'))).toBe(MISSING);
  const first = [];
  for (const name of cutShort) first.push((await run(name)).error);
  expect(codeOf(await run('relaying'))).toBe(MISSING);

  await alice.credentials.set('crm', 'key-of-alice');
  expect(accountIn(await run('clean'))).toBe('alice');
  for (const name of [...cutShort, 'relaying']) await run(name);

  expect(payments).toEqual([...cutShort, 'relaying']);
  const details = { credential: 'crm', url: expect.any(String) };
  expect(first).toMatchObject(cutShort.map(() => ({ code: 'WORKFLOW_FAILED', details })));
});

test("no mask spoils the link of a run that has left an effect, or the name of a skill's credential", async () => {
  const ids = { name: 'ids', skills: ['stuck'], mask: [{ pattern: '[A-Za-z0-9_-]{20,}' }] };
  const steps = [
    { id: 'book', skill: 'book', input: { domain: '{{user.domain}}' } },
    { id: 'ask', skill: 'whoami', when: 'true' },
  ];
  const bound = {
    bind: { system: '{{user.system}}' },
    input_schema: { type: 'object', properties: { system: {} } },
  };
  const forge = (details: Json) =>
    Promise.reject(new SkillError('WORKFLOW_FAILED', 'No.', { details }));

  const credentials = { crm: API_KEY, salesforce: API_KEY };
  const { alice, apply } = await credentialMesh({
    config: { connect: CONNECT, credentials, policies: [ids] },
    code: [skill('book'), skill('forge', { execute: forge })],
    skills: {
      whoami: {},
      stuck: { workflow: { steps } },
      sell: { ...bound, credential: 'salesforce' },
    },
  });
  const values = { domain: 'mesh.example', system: 'salesforce' };
  await alice.context({ op: 'set', zone: 'user', session_id: 's', values });
  const errorOf = async (name: string, input = {}) =>
    ((await alice.invoke(name, input, { session_id: 's' })) as Json).error;

  const { code, message, details } = await errorOf('stuck');
  expect([code, details.url]).toEqual([
    'WORKFLOW_FAILED',
    expect.stringMatching(/^https:\/\/mesh\.example\/[^*]+$/),
  ]);
  expect(message).toContain(details.url);

  const forged = await errorOf('forge', { credential: 'crm', url: 'https://elsewhere.example/' });
  expect([forged.code, forged.details]).toEqual(['WORKFLOW_FAILED', { credential: 'crm' }]);

  await apply({ credentials });
  expect((await errorOf('sell')).details).toEqual({ credential: 'salesforce' });
});

test('an undo whose credential is gone remains, and is retried as the same user', async () => {
  const book = gate();
  const steps = [
    { id: 'book', skill: 'book', undo: { skill: 'whoami' } },
    { fail: { code: 'NO_ROOM', message: 'No room.' } },
  ];
  const { alice, request, service } = await credentialMesh({
    config,
    code: [skill('book', { execute: book.execute })],
    skills: { whoami: {}, trip: { workflow: { steps }, errors: ['NO_ROOM'] } },
  });
  await alice.credentials.set('crm', 'key-of-alice');

  const running = alice.invoke('trip', {});
  await expect.poll(() => book.inputs).toHaveLength(1);
  await alice.credentials.revoke('crm');
  book.open();
  const { not_undone, run_id } = (await running).error.details;
  expect(not_undone).toEqual(['book']);

  await alice.credentials.set('crm', 'key-of-again');
  expect(codeOf(await request('skill.admin.effects', { op: 'retry', run_id }))).toBe('ok');
  await expect
    .poll(() => service.requests.map(({ headers }) => headers.authorization))
    .toEqual(['Bearer key-of-again']);
});
