// The tools, resources and prompts that the suite's server scenarios ask for by name. A runner
// hosts this server, so each request crosses the gateway, a router and the hosting client.
import { setTimeout as delay } from 'node:timers/promises';
import { completable, McpServer, ResourceTemplate } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const PIXEL =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==';
const SILENCE = 'UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=';

const text = (text) => ({ type: 'text', text });
const image = { type: 'image', data: PIXEL, mimeType: 'image/png' };
const embedded = (uri) => ({
  type: 'resource',
  resource: { uri, mimeType: 'text/plain', text: 'Embedded text.' },
});
const fromUser = (...blocks) => ({
  messages: blocks.map((content) => ({ role: 'user', content })),
});

function addTools(server) {
  const add = (name, run, config) =>
    server.registerTool(name, { description: name, ...config }, run);
  const giving = (name, ...content) => add(name, () => ({ content }));

  giving('test_simple_text', text('Plain text.'));
  giving('test_image_content', image);
  giving('test_audio_content', { type: 'audio', data: SILENCE, mimeType: 'audio/wav' });
  giving('test_embedded_resource', embedded('test://embedded-resource'));
  giving('test_multiple_content_types', text('Three kinds:'), image, embedded('test://mixed'));
  add('test_error_handling', () => ({ isError: true, content: [text('It always fails.')] }));

  add('test_logging_tool', async ({ mcpReq }) => {
    await mcpReq.log('info', 'Working.');
    return { content: [text('Logged.')] };
  });

  add('test_tool_with_progress', async ({ mcpReq }) => {
    const progressToken = mcpReq._meta?.progressToken;

    for (const progress of progressToken === undefined ? [] : [0, 50, 100]) {
      const params = { progressToken, progress, total: 100 };
      await mcpReq.notify({ method: 'notifications/progress', params });
      await delay(50);
    }
    return { content: [text('Done.')] };
  });

  const region = z.string().meta({ 'x-mcp-header': 'Region' });
  add('test_region_header', (input) => ({ content: [text(input.region)] }), {
    inputSchema: z.object({ region }),
  });
}

function addResources(server) {
  const add = (uri, mimeType, body) =>
    server.registerResource(uri, uri, { description: uri, mimeType }, () => ({
      contents: [{ uri, mimeType, ...body }],
    }));

  add('test://static-text', 'text/plain', { text: 'Static text.' });
  add('test://static-binary', 'image/png', { blob: PIXEL });
  add('test://watched-resource', 'text/plain', { text: 'Watched text.' });

  const template = new ResourceTemplate('test://template/{id}/data', { list: undefined });
  server.registerResource('data', template, { description: 'Data by id.' }, ({ href }, { id }) => ({
    contents: [{ uri: href, mimeType: 'application/json', text: JSON.stringify({ id }) }],
  }));
}

function addPrompts(server) {
  const add = (name, args, get) =>
    server.registerPrompt(name, { description: name, argsSchema: args && z.object(args) }, get);
  const city = completable(z.string(), (start) =>
    ['paris', 'rome'].filter((it) => it.startsWith(start)),
  );

  add('test_simple_prompt', undefined, () => fromUser(text('A simple prompt.')));
  add('test_prompt_with_image', undefined, () => fromUser(image, text('Describe it.')));
  add('test_prompt_with_arguments', { arg1: city, arg2: z.string() }, ({ arg1, arg2 }) =>
    fromUser(text(`${arg1} and ${arg2}`)),
  );
  add('test_prompt_with_embedded_resource', { resourceUri: z.string() }, ({ resourceUri }) =>
    fromUser(embedded(resourceUri), text('Sum it up.')),
  );
}

serveStdio(() => {
  const server = new McpServer(
    { name: 'fixtures', version: '1.0.0' },
    { capabilities: { logging: {} } },
  );

  addTools(server);
  addResources(server);
  addPrompts(server);
  return server;
});
