import { request } from 'undici';
import { afterAll, describe, expect, test } from 'vitest';
import { openClient, startHttpGateway } from '../support/mcp-clients.js';
import { gatewaySuite, startShop } from '../support/mcp-suite.js';

const shop = await startShop();
const flags = [...shop.flags, '--approver', 'kim'];
const http = await startHttpGateway(flags);
afterAll(shop.close);

// The other two pairs are in test/extended.
describe('the old client over stdio', () => {
  gatewaySuite(shop, (person) => openClient('old', flags, { person }));
});

describe('the new client over HTTP', () => {
  gatewaySuite(shop, (person) => openClient('new', http.url, { person }));
});

const LIST = '{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}';

test.each([
  ["another site's name", { host: 'example.test' }, LIST, 403],
  ["another site's page", { origin: 'https://example.test' }, LIST, 403],
  ['a session that has ended', { 'mcp-session-id': 'gone' }, LIST, 404],
  ['what is not JSON', {}, '{', 400],
])('HTTP turns away %s', async (_what, given, body, status) => {
  const accept = 'application/json, text/event-stream';
  const headers = { accept, 'content-type': 'application/json', ...given };
  const response = await request(http.url, { method: 'POST', headers, body });

  await response.body.dump();
  expect(response.statusCode).toBe(status);
});
