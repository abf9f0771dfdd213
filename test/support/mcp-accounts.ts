import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Server as OldServer } from '@modelcontextprotocol/sdk/server/index.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import {
  bearerAuthChallengeResponse,
  createMcpHandler,
  inputRequired,
  OAuthError,
  OAuthErrorCode,
  Server,
  verifyBearerToken,
} from '@modelcontextprotocol/server';
import { onTestFinished } from 'vitest';
import { tool } from './mcp-servers.js';
import { gate } from './skills.js';
import type { Json } from './wire.js';

export const ACCOUNT_KINDS = ['stateless', 'sessions', 'sse'] as const;

const info = { name: 'accounts', version: '1.0.0' };
const options = { capabilities: { tools: {} } };

/**
 * A service on the official SDKs that checks bearer tokens. `token-of-ada` and `token-of-ada.2` are
 * Ada's, and `accountOf` may know other tokens. Its tool `whoami` tells the user and the session,
 * and echoes the token. With an `issuer`, it publishes where to sign in.
 */
export async function startAccounts(
  kind: (typeof ACCOUNT_KINDS)[number],
  accountOf?: (token: string) => Promise<string | undefined>,
  issuer?: string,
) {
  const requests: { method?: string; headers: Json }[] = [];
  const revoked = new Set<string>();
  /** By token: the status that its requests get. */
  const refused = new Map<string, number>();
  const sessions = new Map<unknown, Json>();
  const held = gate();

  async function verifyAccessToken(token: string) {
    const clientId = /^token-of-(\w+)/.exec(token)?.[1] ?? (await accountOf?.(token));
    if (clientId && !revoked.has(token)) return { token, clientId, scopes: [], expiresAt: 2 ** 33 };

    throw new OAuthError(OAuthErrorCode.InvalidToken, `${token} is not valid`);
  }

  async function whoami({ params }: Json, auth: Json, session: unknown, notify: Json) {
    const { progressToken } = params._meta ?? {};
    const progress = { progressToken, progress: 1, message: `Using ${auth.token}` };

    if (progressToken !== undefined)
      await notify({ method: 'notifications/progress', params: progress });
    if (params.arguments.wait) await held.execute(auth.clientId);

    return {
      content: [{ type: 'text' as const, text: `Hello, ${auth.token}` }],
      structuredContent: { user: auth.clientId, session },
      isError: params.arguments.fail,
    };
  }

  const list = (): Json => ({ tools: [tool('whoami')] });

  async function connect(transport: Json) {
    const server = new OldServer(info, options);
    server.setRequestHandler(ListToolsRequestSchema, list);
    server.setRequestHandler(CallToolRequestSchema, (request, extra) =>
      whoami(request, extra.authInfo, extra.sessionId, extra.sendNotification),
    );
    server.onclose = () => sessions.delete(transport.sessionId);
    await server.connect(transport);
  }

  function newServer() {
    const server = new Server(info, options);
    server.setRequestHandler('tools/list', list);
    server.setRequestHandler('tools/call', async (request, { http, mcpReq }) => {
      const result = await whoami(request, http?.authInfo, undefined, mcpReq.notify);
      const asksAgain = request.params.arguments?.twice && !mcpReq.requestState();
      return asksAgain ? inputRequired({ requestState: 'half done' }) : result;
    });
    return server;
  }

  const serve: Record<typeof kind, RequestListener> = {
    stateless: toNodeHandler(createMcpHandler(newServer, { legacy: 'reject' })),

    async sessions(request, response) {
      const id = request.headers['mcp-session-id'];
      if (id)
        return sessions.get(id)?.handleRequest(request, response) ?? response.writeHead(404).end();

      const transport: Json = new StreamableHTTPServerTransport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (id) => void sessions.set(id, transport),
      });
      await connect(transport);
      await transport.handleRequest(request, response);
    },

    sse(request, response) {
      if (request.method === 'POST') {
        const known = sessions.get(request.url?.split('sessionId=')[1]);
        return known?.handlePostMessage(request, response) ?? response.writeHead(404).end();
      }
      const transport = new SSEServerTransport('/messages', response);
      sessions.set(transport.sessionId, transport);
      return connect(transport);
    },
  };

  const server = createServer(async (request, response) => {
    const { method, headers } = request;
    requests.push({ method, headers });

    if (issuer && request.url?.startsWith('/.well-known/oauth-protected-resource')) {
      response.writeHead(200, { 'content-type': 'application/json' });
      return response.end(
        JSON.stringify({
          resource: url,
          authorization_servers: [issuer],
          scopes_supported: ['skills'],
        }),
      );
    }

    const status = refused.get(`${headers.authorization}`.replace('Bearer ', ''));
    if (status) return response.writeHead(status, { 'retry-after': '60' }).end();

    try {
      const verifier = { verifyAccessToken };
      Object.assign(request, {
        auth: await verifyBearerToken(headers.authorization, { verifier }),
      });
    } catch (error) {
      const challenge = bearerAuthChallengeResponse(error);
      response.writeHead(challenge.status, Object.fromEntries(challenge.headers));
      return response.end(await challenge.text());
    }
    return serve[kind](request, response);
  });

  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`;
  const entry = {
    url,
    headers: { Authorization: 'Bearer token-of-runner' },
    skillmesh: { credential: 'crm' },
  };
  return { entry, server, requests, revoked, refused, sessions, held };
}
