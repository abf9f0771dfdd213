import { SkillError } from 'skillmesh';
import { expect, onTestFinished, test } from 'vitest';
import { API_KEY, CONNECT, credentialMesh } from '../../credentials/mesh.js';
import { errorIn, openClient } from '../../support/mcp-clients.js';
import { codeOf, skill } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { act, ledger, workflow } from '../../support/workflows.js';

const credentials = { crm: API_KEY };

/** Passes on the error of `contacts`, which needs the credential. */
const outer = (fields: Json) =>
  skill('outer', {
    calls: ['contacts'],
    async execute(_: Json, ctx: Json) {
      const { ok, data, error } = await ctx.invoke('contacts', {});
      if (!ok) throw new SkillError(error.code, error.message, error);
      return data;
    },
    ...fields,
  });

test('a workflow that undid all for want of a credential runs under the same key once it is there', async () => {
  const { noting } = ledger();
  const mesh = await credentialMesh({
    config: { connect: CONNECT, credentials },
    skills: { contacts: {} },
    code: [
      noting('act'),
      noting('unact'),
      workflow('flow', [act('x'), { id: 'a', when: 'true', skill: 'contacts', input: {} }]),
    ],
  });
  const call = async () => codeOf(await mesh.alice.invoke('flow', {}, { idempotency_key: 'k' }));

  expect(await call()).toBe('AUTHORIZATION_REQUIRED');
  await mesh.alice.credentials.set('crm', 'key-of-alice');
  expect(await call()).toBe('ok');
});

test('a link that is passed on stays whole, though a bound value occurs in it', async () => {
  const bound = {
    input_schema: { type: 'object', properties: { tenant: {} } },
    bind: { tenant: '{{user.tenant}}' },
  };
  const mesh = await credentialMesh({
    config: { connect: { ...CONNECT, url: 'https://mesh.acme.example' }, credentials },
    skills: { contacts: { read_only: true } },
    code: [outer({ ...bound, read_only: true })],
  });
  const session = { session_id: 's' };
  await mesh.alice.context({ op: 'set', zone: 'user', ...session, values: { tenant: 'acme' } });

  const { error } = (await mesh.alice.invoke('outer', {}, session)) as Json;
  expect(error.details.url).toMatch(/^https:\/\/mesh\.acme\.example\/connect\//);
  expect(error.message).toContain(error.details.url);
});

test('over MCP, a skill that had started before it asked is not repeated, and offers no used link', async () => {
  const mesh = await credentialMesh({
    config: { connect: CONNECT, credentials },
    skills: { contacts: {} },
    code: [outer({})],
  });
  const mcp = await openClient(
    'new',
    ['--server', mesh.server, '--agent', 'web', '--user', 'alice'],
    {
      modes: ['url'],
      async person() {
        await mesh.alice.credentials.set('crm', 'key-of-alice');
        return { action: 'accept' };
      },
    },
  );
  onTestFinished(mcp.close);

  const error = errorIn(await mcp.call('outer'));
  expect(error.suggestion).toContain('Make the call anew');
  expect(JSON.stringify(error)).not.toContain('/connect/');
  expect(errorIn(await mcp.call('outer'))).toBeUndefined();
});
