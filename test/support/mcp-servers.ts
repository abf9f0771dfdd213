import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder, writeFiles } from './folders.js';
import { inRepository } from './repository.js';
import type { Json } from './wire.js';

/** The program of one of the protocol's reference servers. */
export const referenceServer = (name: 'everything' | 'filesystem') =>
  inRepository(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`);

export const tool = (name: string, fields: Json = {}) => ({
  name,
  description: `The ${name} tool.`,
  inputSchema: { type: 'object' },
  ...fields,
});

/** An entry for `mcp-stub.mjs`. Without tools, it crashes as it starts. */
export function stubServer(tools?: Json[], fields: Json = {}) {
  const dir = tempFolder();
  const setTools = (list: Json[]) => writeFiles(dir, { 'tools.json': JSON.stringify(list) });
  const removeTools = () => rmSync(join(dir, 'tools.json'));
  if (tools) setTools(tools);

  const args = [
    inRepository('test/support/mcp-stub.mjs'),
    join(dir, 'tools.json'),
    ...(fields.args ?? []),
  ];
  return { entry: { command: process.execPath, ...fields, args }, setTools, removeTools };
}

export const fileOf = (content: string | Uint8Array) =>
  join(tempFolder({ 'mcp.json': content }), 'mcp.json');

export const serverFile = (mcpServers: Json) => fileOf(JSON.stringify({ mcpServers }));
