// An MCP server with no SDK, so that it can break the rules. It offers what the file that it is given
// says, and notes each URI that it is asked to read.
import { appendFileSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';

const file = process.argv[2];
const stock = () => JSON.parse(readFileSync(file, 'utf8'));
const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));

function page(field, { cursor = '0' }) {
  const { [field]: all, pageSize = 2 } = stock();
  if (!all) return { error: { code: -32_601, message: 'Method not found' } };

  const end = Number(cursor) + pageSize;
  const nextCursor = end < all.length ? `${end}` : null;
  return { result: { [field]: all.slice(Number(cursor), end), nextCursor } };
}

const answers = {
  initialize() {
    const { tools, resources, prompts } = stock();
    const capabilities = {
      tools: tools && {},
      resources: resources && { listChanged: true },
      prompts: prompts && { listChanged: true },
    };
    const serverInfo = { name: 'library', version: '1.0.0' };
    return { result: { protocolVersion: '2025-06-18', capabilities, serverInfo } };
  },

  'tools/list': (params) => page('tools', params),
  'resources/list': (params) => !stock().hangs && page('resources', params),
  'resources/templates/list': (params) => page('resourceTemplates', params),
  'prompts/list': (params) => page('prompts', params),

  'tools/call'({ arguments: { content = [], changed } }) {
    if (changed) send({ method: `notifications/${changed}/list_changed` });
    return { result: { content } };
  },

  'resources/read'({ uri }) {
    appendFileSync(`${file}.reads`, `${uri}\n`);

    const { says, replies = {} } = stock();
    return replies[uri] ?? { result: { contents: [{ uri, text: says, mimeType: null }] } };
  },

  'prompts/get'({ name }) {
    const content = stock().promptContent ?? { type: 'text', text: `${stock().says} ${name}` };
    return { result: { description: null, messages: [{ role: 'user', content }] } };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params = {} } = JSON.parse(line);
  const answer = answers[method]?.(params);
  if (answer) send({ id, ...answer });
}
