// Each tool is called directly and through the mesh. The server must get the same, and give the same.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { parseJson, toJson } from '../../dist/util/json-text.js';
import { startCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { serverFile } from '../support/mcp-servers.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { reservePort } from '../support/ports.js';
import { pythonBin } from '../support/python.js';
import { tokenRunner } from '../support/token-runner.js';
import type { Json } from '../support/wire.js';
import { connectDirectly } from './real-servers/direct.js';

const dir = tempFolder();
const python = join(pythonBin(), 'python');
const source = (name: string) => join(import.meta.dirname, 'real-servers', name);

const PROGRAMS: Record<string, string[]> = {
  fastmcp: [python, source('server.py'), 'fastmcp'],
  sdk: [python, source('server.py'), 'sdk'],
  zod: [process.execPath, source('server.mjs')],
};

/** A tool, its arguments as JSON text, and whether the server refuses them. */
type Case = [tool: string, input: string, refused?: 'refused'];

const PYTHON_CASES: Case[] = [
  ['update_ticket', '{"patch":{"title":"New"}}'],
  ['update_ticket', '{"patch":{"priority":1,"assignee":null}}'],
  ['update_ticket', '{"patch":{"title":"New","unknown":1}}'],
  ['update_ticket', '{}', 'refused'],
  ['update_tickets', '{"patches":[{},{"title":"[1]"}]}'],
  ['order_line', '{"price":5,"count":3}'],
  ['save', '{}'],
  ['match', '{"code":"EUR"}'],
  ['match', '{"name":"Zoë"}'],
  ['match', '{"name":"東京","digits":"٤٢"}'],
  ['match', '{"named":"1999","posix":"abc","script":"λόγος"}'],
  ['match', '{"name":"a b"}', 'refused'],
  ['match', '{"code":"EURO"}', 'refused'],
  ['pay', '{"method":{"kind":"bank","iban":"DE02"}}'],
  ['pay', '{"method":{"kind":"card"}}'],
  ['pay', '{"method":{"kind":"cash"}}', 'refused'],
  ['either', '{"value":"007"}'],
  ['either', '{"value":"[1]"}'],
  ['either', '{"value":null}'],
  ['track', '{"id":725653563933458433}'],
  ['track', '{"id":9400111899223197428490}'],
  ['track', '{"id":-1000000000000000001}'],
  ['bounded', '{"id":9223372036854775807}'],
  ['bounded', '{"id":9223372036854775808}', 'refused'],
  ['price', '{"amount":"0.10000000000000000001"}'],
  ['price', '{"amount":19.99,"step":0.07}'],
  ['price', '{"amount":"1E+3"}'],
  ['tag', '{"tags":["b","a"],"pair":[1,"x"]}'],
  ['tag', '{"tags":["a","a"]}'],
  ['formats', '{"given":{"at":"2026-01-02T03:04:05","clock":"09:30:00","span":"PT1.5S"}}'],
  ['formats', '{"given":{"at":"2026-01-02 03:04","clock":"09:30","span":"01:30:00"}}'],
  ['formats', '{"given":{"url":"https://example.com/Zürich?f[x]=1","colour":"red"}}'],
  ['formats', '{"given":{"id":"0123456789abcdef0123456789abcdef","day":"2026-01-02"}}'],
  ['formats', '{"given":{"day":"tomorrow"}}', 'refused'],
  ['tree', '{"root":{"name":"a","children":[{"name":"b","extra":1}]}}'],
  ['anything', '{"value":{"z":null,"a":[1000000000000000001,"{}"]}}'],
  ['nothing', '{}'],
  ['slides', '{}'],
  ['fail', '{}', 'refused'],
];

const ZOD_CASES: Case[] = [
  ['update_ticket', '{"patch":{"title":"New"}}'],
  ['update_ticket', '{"patch":{"unknown":1},"note":null}'],
  ['update_ticket', '{"patch":{"title":{}}}', 'refused'],
  ['match', '{"code":"EUR"}'],
  ['match', '{"lines":"a\\nb"}'],
  ['match', '{"word":"Zoë","password":"a-1.b"}'],
  ['match', '{"code":"EURO"}', 'refused'],
  ['pay', '{"method":{"kind":"bank","iban":"DE02"}}'],
  ['pay', '{"method":{"kind":"card"}}'],
  ['formats', '{"at":"2026-01-02T03:04:05","clock":"09:30"}'],
  ['formats', '{"url":"https://example.com/Zürich?f[x]=1","email":"kim@example.com"}'],
  ['lenient', '{"size":"s","name":" a "}'],
  ['shapes', '{"pair":[1,"x"],"counts":{"b":1,"a":2},"step":0.07,"text":"[\\"a\\"]"}'],
  ['save', '{}'],
  ['slides', '{}'],
];

/** The server behind `tee`, which keeps all that it is sent. */
const tapped = (server: string, way: string) => ({
  command: 'sh',
  args: ['-c', 'tee "$0" | "$@"', join(dir, `${server}.${way}`), ...PROGRAMS[server]],
});

function callsTo(server: string, way: string): string[] {
  const lines = readFileSync(join(dir, `${server}.${way}`), 'utf8')
    .split('\n')
    .slice(0, -1);
  const calls = lines.map((it) => parseJson<Json>(it)).filter((it) => it.method === 'tools/call');
  return calls.map(({ params }) => `${params.name} ${toJson(params.arguments)}`);
}

async function fastMcpOver(transport: string) {
  const { port, release } = await reservePort();

  await startCli([transport, `${port}`], { program: PROGRAMS.fastmcp }).waitFor('running on');
  release();
  return { url: `http://127.0.0.1:${port}/events` };
}

let mesh: TestMesh;
const direct: Record<string, Awaited<ReturnType<typeof connectDirectly>>> = {};

beforeAll(async () => {
  const servers: Json = { http: await fastMcpOver('http'), sse: await fastMcpOver('sse') };

  for (const server of Object.keys(PROGRAMS)) {
    direct[server] = await connectDirectly(tapped(server, 'direct'));
    servers[server] = tapped(server, 'mesh');
  }

  mesh = await startMesh({ mcp: serverFile(servers) });
  await vi.waitUntil(() => mesh.logged('mcp_server_up').length === 5, 120_000);
}, 600_000);

afterAll(async () => {
  for (const client of Object.values(direct)) client.close();
  await mesh?.close();
});

/** What the manual says that a caller gets for a result whose content says nothing more. */
function outputFor({ structuredContent, content }: Json) {
  if (structuredContent) return structuredContent;

  const texts = content.filter((it: Json) => it.type === 'text').map((it: Json) => it.text);
  return { text: texts.join('\n'), ...(texts.length < content.length && { mcp_content: content }) };
}

describe.each([
  ['fastmcp', 'fastmcp', PYTHON_CASES],
  ['http', 'fastmcp', PYTHON_CASES],
  ['sse', 'fastmcp', PYTHON_CASES],
  ['sdk', 'sdk', PYTHON_CASES],
  ['zod', 'zod', ZOD_CASES],
])('%s', (server, program, cases) => {
  test('has a skill for every tool', async () => {
    const { tools } = await direct[program].request('tools/list', {});
    const listed = async () => ((await mesh.client.list({ tags: [server] })) as Json).data.skills;
    const skills = async () =>
      (await listed()).filter((it: Json) => !it.tags.includes('mcp-relay'));

    await expect
      .poll(async () => (await skills()).map((it: Json) => it.name).sort())
      .toEqual(tools.map((it: Json) => `${server}.${it.name}`).sort());
  });

  test.for(cases)('%s %s', async ([name, json, refused]) => {
    const answer: Json = await mesh.invoke(`${server}.${name}`, parseJson<Json>(json));
    const result = await direct[program].request('tools/call', {
      name,
      arguments: parseJson(json),
    });

    expect(result.isError ?? false, toJson(result)).toBe(refused !== undefined);
    if (refused) return expect(answer.error?.code).toMatch(/^(INPUT_|TOOL_ERROR)/);

    expect(toJson(answer.error ?? answer.data)).toBe(toJson(outputFor(result)));
    if (server !== program) return;

    await expect.poll(() => callsTo(server, 'direct').at(-1)).toBe(`${name} ${json}`);
    await expect
      .poll(() => callsTo(server, 'mesh').at(-1), { timeout: 2000 })
      .toBe(`${name} ${json}`);
  });
});

test('a number that is sent as text is mended, as the server would, with a warning', async () => {
  expect(await mesh.invoke('sdk.order_line', { price: '5', count: 3 })).toMatchObject({
    data: { total: 15 },
    warnings: [{ code: 'INPUT_COERCED' }],
  });
});

test('a write whose output misses its format opens no breaker', async () => {
  for (let count = 0; count < 25; count++) {
    expect(await mesh.invoke('fastmcp.save', {})).toMatchObject({
      data: { at: '2026-01-02T03:04:05.678901' },
    });
  }
});

test('a Python service that checks bearer tokens sees each user as themselves', async () => {
  const { port, release } = await reservePort();
  await startCli([`${port}`], { program: [python, source('accounts.py')] }).waitFor('running on');
  release();

  const crm = {
    // The service redirects this to the path without the slash.
    url: `http://127.0.0.1:${port}/mcp/`,
    headers: { Authorization: 'Bearer token-of-runner' },
    skillmesh: { credential: 'crm' },
  };
  const { run, announcements } = await tokenRunner({ mcp: serverFile({ crm }) });
  await vi.waitUntil(() => announcements.length > 0, 20_000);

  const tokens = ['token-of-ada', 'token-of-bob', 'unknown'];
  expect(await Promise.all(tokens.map((token) => run('crm.whoami', token)))).toMatchObject([
    { data: { user: 'ada', token: '***' } },
    { data: { user: 'bob', token: '***' } },
    { started: false, error: { code: 'AUTHORIZATION_REQUIRED' } },
  ]);
});
