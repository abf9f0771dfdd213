import { SkillError } from 'skillmesh';
import { expect } from 'vitest';
import { startGateway } from '../../support/gateway.js';
import { startMesh } from '../../support/mesh.js';
import { SCOPE, startProvider } from '../../support/oidc.js';
import { skill } from '../../support/skills.js';
import { type Json, openWire } from '../../support/wire.js';

export const CONNECT_URL = 'https://mesh.example.test/connect/calendar';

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

  const mesh = await startMesh({
    skills: [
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
        execute({ user }: Json) {
          if (connected.has(user)) return { user };
          const details = { url: CONNECT_URL };
          throw new SkillError('AUTHORIZATION_REQUIRED', 'Connect your calendar.', { details });
        },
      }),
    ],
  });
  const wire = await openWire(mesh.server);

  async function setGroups(more = {}) {
    const groups = {
      '*': { skills: ['whoami', 'charge', 'calendar'] },
      support: { skills: ['tickets'] },
      finance: { skills: ['refund'] },
      ...more,
    };
    expect(await wire.request('skill.admin.apply', { groups })).toMatchObject({ ok: true });
  }
  await setGroups();

  const flags = ['--server', mesh.server, '--agent', 'gateway', '--issuer', provider.issuer];

  return {
    ...{ provider, mesh, connected, charges, setGroups, flags },

    /** One that its clients know as `url`. */
    gatewayAt: (url: string, more: string[] = []) =>
      startGateway([...flags, '--public-url', url, '--audience', url, '--scope', SCOPE, ...more]),

    async close() {
      await wire.close();
      await mesh.close();
      await provider.close();
    },
  };
}
