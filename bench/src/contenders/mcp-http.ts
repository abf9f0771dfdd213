import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { NodeStreamableHTTPServerTransport } from '@modelcontextprotocol/node';
import { fromJsonSchema, McpServer } from '@modelcontextprotocol/server';
import type { Contender } from '../contender.js';
import { MESSAGE_SCHEMA, type Message } from '../message.js';

/** The official SDK, used the fast way: one session, so no server for each request, and no SSE. */
export default {
  services: {
    async service() {
      const schema = fromJsonSchema<Message>(structuredClone(MESSAGE_SCHEMA) as object);
      const mcp = new McpServer({ name: 'bench', version: '1.0.0' });

      mcp.registerTool('echo', { inputSchema: schema, outputSchema: schema }, (message) => ({
        content: [],
        structuredContent: message,
      }));

      const transport = new NodeStreamableHTTPServerTransport({
        sessionIdGenerator: randomUUID,
        enableJsonResponse: true,
      });
      await mcp.connect(transport);

      const http = createServer((request, response) => transport.handleRequest(request, response));
      await once(http.listen(0, '127.0.0.1'), 'listening');
      return `http://127.0.0.1:${(http.address() as AddressInfo).port}`;
    },
  },

  async agent({ addresses }) {
    const client = new Client({ name: 'bench', version: '1.0.0' });
    await client.connect(new StreamableHTTPClientTransport(new URL(`${addresses.service}`)));

    return async (message) =>
      (await client.callTool({ name: 'echo', arguments: message })).structuredContent;
  },
} satisfies Contender;
