import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { collectEvents } from '../../support/events.js';
import { ERAS, type McpClient, openClient, startHttpGateway } from '../../support/mcp-clients.js';
import { referenceServer, serverFile } from '../../support/mcp-servers.js';
import { startMesh } from '../../support/mesh.js';
import type { Json } from '../../support/wire.js';

const everything = { command: process.execPath, args: [referenceServer('everything')] };
const mesh = await startMesh({ mcp: serverFile({ everything }) });
const events = await collectEvents(mesh.server);
const flags = ['--server', mesh.server, '--agent', 'desk'];
const gateway = await startHttpGateway(flags);
const agent: Json = mesh.client;

afterAll(async () => {
  await gateway.stop();
  await events.close();
  await mesh.close();
});

beforeAll(async () => {
  const relays = async () =>
    (await agent.scope()).data.filter((it: Json) => it.tags.includes('mcp-relay'));
  await vi.waitFor(async () => expect(await relays()).toHaveLength(7), 50_000);
});

test('an agent reads a resource as it calls any skill, and find does not offer that', async () => {
  const uri = 'demo://resource/dynamic/text/1';
  const { data } = await agent.invoke('everything.mcp.resources.read', { uri });
  expect(data.mcp_content).toMatchObject([{ type: 'resource', resource: { uri } }]);

  const found = await agent.find('read a resource of the MCP server everything', { top_k: 5 });
  expect(found.data.skills.length).toBeGreaterThan(0);
  expect(JSON.stringify(found.data.skills)).not.toContain('.mcp.');
});

describe.each([
  ...ERAS.map((era) => [era, 'HTTP'] as const),
  ...ERAS.map((era) => [era, 'stdio'] as const),
])('the %s client over %s', (era, transport) => {
  let mcp: McpClient;
  let client: Json;

  beforeAll(async () => {
    mcp = await openClient(era, transport === 'HTTP' ? gateway.url : flags);
    client = mcp.client;
    await vi.waitFor(
      async () => expect(await mcp.tools()).toHaveProperty('everything__echo'),
      20_000,
    );
  });
  afterAll(() => mcp.close());

  test('relays are no tools, and subscriptions are not declared', async () => {
    expect(Object.keys(await mcp.tools()).join()).not.toContain('mcp');
    expect(client.getServerCapabilities().resources).toEqual({ listChanged: true });
  });

  test('resources and templates keep their URIs, and can be read', async () => {
    const uri = 'demo://resource/static/document/architecture.md';
    expect((await client.listResources()).resources).toContainEqual(
      expect.objectContaining({ uri, mimeType: 'text/markdown' }),
    );
    expect((await client.readResource({ uri })).contents).toMatchObject([
      { uri, text: expect.stringContaining('Architecture') },
    ]);

    const { resourceTemplates } = await client.listResourceTemplates();
    expect(resourceTemplates.map((it: Json) => it.uriTemplate)).toContain(
      'demo://resource/dynamic/blob/{resourceId}',
    );
    const { contents } = await client.readResource({ uri: 'demo://resource/dynamic/blob/7' });
    expect(atob(contents[0].blob)).toContain('Resource 7');
  });

  test("a tool's link can be read, in the client's trace", async () => {
    const { content } = await mcp.call('everything__get-resource-links', { count: 1 });
    const [, link] = content;
    expect(link).not.toHaveProperty('_meta');

    const trace_id = crypto.randomUUID().replaceAll('-', '');
    const _meta = { traceparent: `00-${trace_id}-00f067aa0ba902b7-01` };
    expect((await client.readResource({ uri: link.uri, _meta })).contents).toMatchObject([
      { uri: expect.stringMatching(/^demo:/) },
    ]);
    expect(await events.waitFor({ trace_id })).toMatchObject([
      { type: 'call.completed', skill: 'everything.mcp.resources.read', agent: 'desk' },
    ]);
  });

  test('prompts are listed and filled in', async () => {
    const { prompts } = await client.listPrompts();
    expect(prompts.find((it: Json) => it.name === 'args-prompt').arguments).toMatchObject([
      { name: 'city', required: true },
      { name: 'state' },
    ]);

    const prompt = await client.getPrompt({ name: 'args-prompt', arguments: { city: 'Köln' } });
    expect(prompt.messages).toMatchObject([
      { role: 'user', content: { text: expect.stringContaining('Köln') } },
    ]);
  });

  test('arguments are completed, with those already given', async () => {
    const values = async (params: Json) => (await client.complete(params)).completion.values;

    expect(
      await values({
        ref: { type: 'ref/prompt', name: 'completable-prompt' },
        argument: { name: 'name', value: 'A' },
        context: { arguments: { department: 'Engineering' } },
      }),
    ).toEqual(['Alice']);
    expect(
      await values({
        ref: { type: 'ref/resource', uri: 'demo://resource/dynamic/text/{resourceId}' },
        argument: { name: 'resourceId', value: '3' },
      }),
    ).toEqual(['3']);
  });

  test('what is not there is an invalid parameter', async () => {
    for (const uri of ['demo://none', 'other://none', 'skillmesh://nobody/demo://none']) {
      await expect(client.readResource({ uri })).rejects.toMatchObject({
        code: -32_602,
        data: { uri },
      });
    }
    for (const request of [
      () => client.getPrompt({ name: 'none' }),
      () => client.getPrompt({ name: 'args-prompt', arguments: {} }),
      () => client.listPrompts({ cursor: 'none' }),
    ]) {
      await expect(request()).rejects.toMatchObject({ code: -32_602 });
    }
  });
});
