import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { collectEvents } from '../support/events.js';
import { tempFolder } from '../support/folders.js';
import { ERAS, errorIn, openClient } from '../support/mcp-clients.js';
import { referenceServer, serverFile } from '../support/mcp-servers.js';
import { startMesh } from '../support/mesh.js';
import type { Json } from '../support/wire.js';

const dir = tempFolder({ 'note.txt': 'Grüße\n', 'dot.png': 'hi' });
const command = process.execPath;

const mesh = await startMesh({
  mcp: serverFile({
    everything: { command, args: [referenceServer('everything')] },
    files: { command, args: [referenceServer('filesystem'), dir] },
  }),
});
const events = await collectEvents(mesh.server);
const client: Json = mesh.client;

afterAll(async () => {
  await events.close();
  await mesh.close();
});

beforeAll(async () => {
  const names = async () => (await client.scope()).data.map((it: Json) => it.name);
  const both = expect.arrayContaining(['everything.echo', 'files.write_file']);

  await vi.waitFor(async () => expect(await names()).toEqual(both), 50_000);
});

test('every tool is taken, and one that runs only as an MCP task is a job', async () => {
  expect(mesh.logged('skill_rejected')).toEqual([]);

  const started = await client.invoke('everything.simulate-research-query', { topic: 'bees' });
  const { result } = (await client.job('wait', started.data.job_id)).data;
  expect(result.data.text).toContain('# Research Report: bees');
});

test('a tool is found, checked, called and recorded like any skill', async () => {
  const found = await client.find('get the sum of two numbers');
  expect(found.data.skills[0].name).toBe('everything.get-sum');

  const wrong = await client.invoke('everything.get-sum', { a: 2 });
  expect(wrong.error.code).toBe('INPUT_MISSING_FIELD');

  const { data, trace_id } = await client.invoke('everything.get-sum', { a: 2, b: 3 });
  expect(data).toEqual({ text: 'The sum of 2 and 3 is 5.' });
  expect(await events.waitFor({ trace_id })).toMatchObject([{ type: 'call.completed' }]);
});

test('structure, images and resources survive', async () => {
  const output = async (name: string, input = {}) =>
    (await client.invoke(`everything.${name}`, input)).data;

  expect(await output('get-structured-content', { location: 'Chicago' })).toEqual({
    temperature: expect.any(Number),
    conditions: expect.any(String),
    humidity: expect.any(Number),
  });
  expect((await output('get-tiny-image')).mcp_content).toMatchObject([
    { type: 'text' },
    { type: 'image', data: expect.stringMatching(/^iVBORw0KGgo/) },
    { type: 'text' },
  ]);
  expect((await output('get-resource-links', { count: 1 })).mcp_content).toMatchObject([
    { type: 'text' },
    { type: 'resource_link' },
  ]);
  expect((await output('get-resource-reference')).mcp_content).toMatchObject([
    { type: 'text' },
    { type: 'resource' },
    { type: 'text' },
  ]);
});

test('files are read and written, and nothing is said twice', async () => {
  const read = (tool: string, name: string) =>
    client.invoke(`files.${tool}`, { path: join(dir, name) });

  expect((await read('read_text_file', 'note.txt')).data).toEqual({ content: 'Grüße\n' });
  expect((await read('read_media_file', 'dot.png')).data).toEqual({
    content: [{ type: 'image', data: 'aGk=', mimeType: 'image/png' }],
  });
  expect((await read('read_text_file', 'none.txt')).error).toMatchObject({
    code: 'TOOL_ERROR',
    message: expect.stringContaining('ENOENT'),
  });

  await client.invoke('files.write_file', { path: join(dir, 'new.txt'), content: 'x' });
  expect(readFileSync(join(dir, 'new.txt'), 'utf8')).toBe('x');
});

test.each([
  ['read_text_file', true, true],
  ['write_file', false, true],
  ['edit_file', false, false],
])('%s has read_only %s and idempotent %s', async (name, read_only, idempotent) => {
  expect((await client.describe(`files.${name}`)).data).toMatchObject({ read_only, idempotent });
});

test.each(ERAS)('the %s client reaches them through the mesh', async (era) => {
  const mcp = await openClient(era, ['--server', mesh.server, '--max-tools', '100']);
  onTestFinished(mcp.close);
  expect(await mcp.tools()).toHaveProperty('files__read_text_file.inputSchema.properties.path');

  const read = (name: string) => mcp.call('files__read_text_file', { path: join(dir, name) });
  expect(await read('note.txt')).toMatchObject({
    structuredContent: { content: 'Grüße\n' },
    content: [{ type: 'text', text: 'Grüße\n' }],
  });
  expect(errorIn(await read('none.txt')).code).toBe('TOOL_ERROR');

  const { content } = await mcp.call('everything__get-tiny-image');
  expect(content).toMatchObject([
    { type: 'text' },
    { type: 'image', mimeType: 'image/png' },
    { type: 'text' },
  ]);
});
