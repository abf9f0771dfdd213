import { afterAll, describe } from 'vitest';
import { openClient, startHttpGateway } from '../support/mcp-clients.js';
import { gatewaySuite, startShop } from '../support/mcp-suite.js';

const shop = await startShop();
const flags = [...shop.flags, '--approver', 'kim'];
const http = await startHttpGateway(flags);
afterAll(shop.close);

describe('the new client over stdio', () => {
  gatewaySuite(shop, (person) => openClient('new', flags, { person }));
});

describe('the old client over HTTP', () => {
  gatewaySuite(shop, (person) => openClient('old', http.url, { person }));
});
