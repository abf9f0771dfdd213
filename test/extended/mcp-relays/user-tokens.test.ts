import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test, vi } from 'vitest';
import { API_KEY, CONNECT } from '../../credentials/mesh.js';
import { openClient } from '../../support/mcp-clients.js';
import { serverFile } from '../../support/mcp-servers.js';
import { stage } from '../../support/stage.js';
import type { Json } from '../../support/wire.js';
import { listed, read } from './library.js';

/** A service of the current revision, whose one resource says who is reading it. */
async function startInbox(): Promise<string> {
  function newServer({ requestInfo }: Json) {
    const token = requestInfo.headers.get('authorization');
    const server = new McpServer({ name: 'inbox', version: '1.0.0' });

    server.registerResource('inbox', 'mail://inbox', {}, ({ href }) => ({
      contents: [{ uri: href, text: `Mail of ${token.split('-').at(-1)}, read with ${token}` }],
    }));
    return server;
  }

  const server = createServer(toNodeHandler(createMcpHandler(newServer, { legacy: 'reject' })));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
}

test("a resource is read with the user's own token, and never with the runner's", async () => {
  const on = await stage();
  await on.router({ secretKey: randomBytes(32).toString('hex') });

  const config = { connect: CONNECT, credentials: { mail: API_KEY } };
  expect(await (await on.wire()).request('skill.admin.apply', config)).toMatchObject({ ok: true });

  const headers = { Authorization: 'Bearer key-of-runner' };
  const mail = { url: await startInbox(), headers, skillmesh: { credential: 'mail' } };
  await on.runner({ mcp: serverFile({ mail }) });

  const offered: string[] = [];
  const person = (_message: string, { url }: Json) => offered.push(url) && { action: 'decline' };
  const flags = ['--server', on.server, '--agent', 'web', '--user', 'ada'];
  const { client } = await on.keep(openClient('new', flags, { person, modes: ['url'] }));

  await vi.waitFor(
    async () => expect(await read(client, 'mail://inbox')).toContain('AUTHORIZATION_REQUIRED'),
    30_000,
  );
  expect(offered).toEqual([expect.stringContaining('/connect/')]);
  expect(await listed(client, 'resources')).toEqual([]);

  await (await on.client('web')).onBehalfOf({ id: 'ada' }).credentials.set('mail', 'key-of-ada');
  expect(await listed(client, 'resources')).toEqual(['mail://inbox']);
  expect(await read(client, 'mail://inbox')).toBe('Mail of ada, read with Bearer ***');
});
