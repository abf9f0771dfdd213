import { startRunner } from 'skillmesh';
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { tempFolder } from '../../support/folders.js';
import { type Rig, startRecorder, startRig } from './rig.js';

let rig: Rig;
let proxy: Awaited<ReturnType<typeof startRecorder>>;
const tunnels: unknown[] = [];

/** The test's own service, under an address that does not count as loopback. */
let remote: string;

beforeAll(async () => {
  [rig, proxy] = await Promise.all([startRig(), startRecorder()]);
  remote = `0.0.0.0:${rig.service.port}`;

  proxy.server.on('connect', ({ url }, socket) => {
    tunnels.push(url);
    socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
  });
});

afterAll(async () => {
  await rig.close();
  proxy.close();
});

beforeEach(() => {
  proxy.requests.length = 0;
  for (const name of ['http_proxy', 'https_proxy', 'no_proxy']) {
    vi.stubEnv(name, undefined);
    vi.stubEnv(name.toUpperCase(), undefined);
  }
});

test.for(['HTTP_PROXY', 'http_proxy'])('a request goes through %s', async (name) => {
  vi.stubEnv(name, `me:p%40ss@127.0.0.1:${proxy.port}`);
  const call = await rig.host({ url: `http://${remote}/{{input.v}}` }, ['v', 'w']);

  expect(await call({ v: '../a', w: 1 })).toMatchObject({ ok: true, requests: [] });
  expect(proxy.requests).toMatchObject([
    {
      url: `http://${remote}/..%2Fa`,
      text: '{"w":1}',
      headers: { host: remote, 'proxy-authorization': `Basic ${btoa('me:p@ss')}` },
    },
  ]);
});

test('loopback and the hosts in NO_PROXY are reached directly', async () => {
  vi.stubEnv('HTTP_PROXY', proxy.url);
  vi.stubEnv('NO_PROXY', remote);

  for (const url of ['/', `http://${remote}/`]) {
    expect((await (await rig.host({ url }))()).requests).toHaveLength(1);
  }
  expect(proxy.requests).toEqual([]);
});

test('a call that the proxy refuses has done nothing', async () => {
  vi.stubEnv('HTTPS_PROXY', proxy.url);
  vi.stubEnv('HTTP_PROXY', proxy.url);
  proxy.replies.push(...Array(4).fill({ status: 407 }));

  for (const [scheme, status] of Object.entries({ https: 403, http: 407 })) {
    const { error } = await (await rig.host({ url: `${scheme}://${remote}/` }))();

    expect(error).toMatchObject({ code: 'SKILL_UNAVAILABLE', retryable: true });
    expect(error.message).toContain(`HTTP ${status} from the proxy`);
  }
  expect(tunnels).toContain(remote);
});

test('a proxy that is no URL is named without its password', async () => {
  vi.stubEnv('HTTP_PROXY', 'http://me:hunter2@');
  await rig.host({ url: `http://${remote}/` });

  expect(rig.mesh.logged('skill_start_failed').at(-1)?.cause).toContain('HTTP_PROXY: expected');
  expect(JSON.stringify(rig.mesh.lines)).not.toContain('hunter2');
});

test('a remote MCP server is reached through the proxy', async () => {
  vi.stubEnv('HTTP_PROXY', proxy.url);
  const url = `http://${remote}/mcp`;
  const folder = tempFolder({ 'mcp.json': JSON.stringify({ mcpServers: { crm: { url } } }) });

  const { server, log } = rig.mesh;
  const runner = await startRunner({ server, log, mcp: `${folder}/mcp.json` });
  onTestFinished(() => runner.close());

  await expect.poll(() => proxy.requests[0]).toMatchObject({ method: 'POST', url });
});
