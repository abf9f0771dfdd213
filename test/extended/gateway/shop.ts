import { randomBytes } from 'node:crypto';
import { connect, SkillError } from 'skillmesh';
import { expect } from 'vitest';
import { startGateway } from '../../support/gateway.js';
import { startMesh } from '../../support/mesh.js';
import { SCOPE, startProvider } from '../../support/oidc.js';
import { skill } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';

const CREDENTIALS = {
  connect: { url: 'https://mesh.example.test', gateway: 'gateway' },
  credentials: { calendar: { kind: 'api_key', owners: ['default'] } },
};

const knowsCaller = {
  input_schema: {
    type: 'object',
    properties: { user: { type: 'string' }, groups: { type: 'array' }, text: { type: 'string' } },
  },
  bind: { user: '{{caller.user}}', groups: '{{caller.groups}}' },
};

/** A provider with Ada in support and Bob in finance, and a mesh in which each has a skill of their own. */
export async function startUsersShop() {
  const users = { ada: { groups: ['support'] }, bob: { groups: ['finance'] } };
  const provider = await startProvider({ users });
  const connected = new Set<string>();
  const charges: { user: string; finish(): void }[] = [];

  const skills = [
    skill('whoami', { ...knowsCaller, read_only: true }),
    skill('tickets'),
    skill('refund', { confirm: true }),
    skill('charge', {
      ...knowsCaller,
      execute: ({ user }: Json) =>
        new Promise((resolve) => charges.push({ user, finish: () => resolve({ user }) })),
    }),
    skill('calendar', {
      ...knowsCaller,
      read_only: true,
      async execute({ user }: Json) {
        if (connected.has(user)) return { user };
        const details = { credential: 'calendar', url: await linkFor(user) };
        throw new SkillError('AUTHORIZATION_REQUIRED', 'Connect your calendar.', { details });
      },
    }),
  ];
  const mesh = await startMesh({ skills }, undefined, randomBytes(32).toString('hex'));
  const wire = await openWire(mesh.server);
  const asGateway = await connect({ server: mesh.server, agent: 'gateway' });

  async function linkFor(id: string): Promise<string> {
    const link: Json = await asGateway.onBehalfOf({ id }).credentials.link('calendar');
    return link.data.url;
  }

  async function setGroups(more = {}) {
    const groups = {
      '*': { skills: ['whoami', 'charge', 'calendar'] },
      support: { skills: ['tickets'] },
      finance: { skills: ['refund'] },
      ...more,
    };
    expect(await wire.request('skill.admin.apply', { groups, ...CREDENTIALS })).toMatchObject({
      ok: true,
    });
  }
  await setGroups();

  const flags = ['--server', mesh.server, '--agent', 'gateway', '--issuer', provider.issuer];

  return {
    ...{ provider, mesh, connected, charges, setGroups, linkFor, flags },

    /** One that its clients know as `url`. */
    gatewayAt: (url: string, more: string[] = []) =>
      startGateway([...flags, '--public-url', url, '--audience', url, '--scope', SCOPE, ...more]),

    async close() {
      await asGateway.close();
      await wire.close();
      await mesh.close();
      await provider.close();
    },
  };
}
