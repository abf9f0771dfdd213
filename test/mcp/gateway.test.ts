import { afterAll, describe } from 'vitest';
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
