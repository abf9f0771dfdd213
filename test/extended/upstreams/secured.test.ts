// The whole way of a token, with each part holding only its own role's rights.
import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { startRouter, startRunner } from 'skillmesh';
import { expect, onTestFinished, test } from 'vitest';
import { browser } from '../../console/browser.js';
import { API_KEY } from '../../credentials/mesh.js';
import { runCli } from '../../support/cli.js';
import { tempFolder } from '../../support/folders.js';
import { startGateway } from '../../support/gateway.js';
import { startAccounts } from '../../support/mcp-accounts.js';
import { serverFile } from '../../support/mcp-servers.js';
import { captureLog } from '../../support/mesh.js';
import { startProvider } from '../../support/oidc.js';
import { reservePort } from '../../support/ports.js';
import { startSecuredNats } from '../../support/secured.js';
import { CLIENT_SECRET, upstreamProvider } from './provider.js';

async function kept<Part extends { close(): unknown }>(starting: Promise<Part>) {
  const part = await starting;
  onTestFinished(async () => void (await part.close()));
  return part;
}

test('on a secured server, a user connects, and a hosted MCP server gets renewed tokens', async () => {
  const nats = await kept(startSecuredNats(['agent.gateway', 'runner.sales']));
  const { port, release } = await reservePort();
  onTestFinished(release);
  const url = `http://127.0.0.1:${port}`;

  const pages = { client_id: 'pages', token_endpoint_auth_method: 'none' };
  const clients = [{ ...pages, redirect_uris: [`${url}/connect/signed-in`] }];
  const identity = await kept(startProvider({ clients }));
  const upstream = await upstreamProvider(url);
  const service = await startAccounts('sessions', upstream.accountOf);

  const { log, lines } = captureLog();
  const secretKey = randomBytes(32).toString('hex');
  await kept(startRouter({ ...nats.as('router.main'), log, secretKey }));

  const flagsOf = (who: string) => ['--server', nats.server, '--nkey', nats.as(who).nkey];
  async function operator(args: string[], input = '') {
    const ran = await runCli([...args, ...flagsOf('operator.admin')], { input });
    expect(ran).toMatchObject({ code: 0 });
    return ran.stdout;
  }

  const config = {
    connect: { url, gateway: 'gateway' },
    credentials: {
      crm: { ...upstream.upstream, owners: ['sales'] },
      mail: { ...API_KEY, title: 'Acme Mail', help: 'Make a key under Settings, API.' },
    },
  };
  await operator(['apply', join(tempFolder({ 'mesh.yaml': JSON.stringify(config) }), 'mesh.yaml')]);
  await operator(['credential', 'secret', 'crm'], CLIENT_SECRET);

  const skillmesh = { credential: 'crm', owner: 'sales', audit: 'full' };
  const mcp = serverFile({ crm: { ...service.entry, skillmesh } });
  await kept(startRunner({ ...nats.as('runner.sales'), log, mcp }));

  const gateway = await startGateway([
    ...[...flagsOf('agent.gateway'), '--agent', 'gateway', '--port', `${port}`],
    ...['--issuer', identity.issuer, '--audience', url, '--client-id', 'pages'],
  ]);
  const token = (await identity.tokensFor('ada', url)).access_token;
  const whoami = async () => (await gateway.ask('/v1/skills/crm.whoami', { token, body: {} })).json;
  await expect.poll(whoami).toMatchObject({ error: { code: 'AUTHORIZATION_REQUIRED' } });

  const page = await kept(browser.newPage({ extraHTTPHeaders: { 'x-user': 'ada' } }));
  await page.goto((await whoami()).error.details.url);
  await page.getByRole('link').click();
  await page.getByText('crm is connected').waitFor();

  for (let renewals = 0; renewals < 3; renewals++) {
    const answers = await Promise.all(Array.from({ length: 10 }, whoami));
    expect(answers).toMatchObject(Array(10).fill({ data: { user: 'ada' } }));
    expect(upstream.count('refresh_token')).toBe(renewals);
    await upstream.dropAccessTokens();
  }

  const key = 'the-pasted-key';
  await gateway.ask('/v1/credentials/mail', { token, method: 'PUT', body: { key } });
  expect(await operator(['credential', 'revoke', '--all', '--user', 'ada'])).toBe(
    'Revoked 2 grants, 1 at the provider too.\n',
  );
  expect((await whoami()).error.code).toBe('AUTHORIZATION_REQUIRED');

  const audit = await operator(['audit', '--json']);
  expect(audit).toContain('Hello, ***');
  const events = await operator(['tail', '--no-follow']);
  const written = JSON.stringify([audit, events, lines, await gateway.stop()]);

  const issued = upstream.issued.flatMap((it) => [it.access_token, it.refresh_token, it.code]);
  for (const secret of [...issued.filter(Boolean), key, token, CLIENT_SECRET])
    expect(written).not.toContain(secret);
  expect(written).not.toContain('nats_error');
}, 90_000);
