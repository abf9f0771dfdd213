import {
  createMcpHandler,
  isInitializeRequest,
  isLegacyRequest,
  isSpecType,
  type ServerEventBus,
} from '@modelcontextprotocol/server';
import type { Context } from 'hono';
import { failure } from '../../contracts/errors.js';
import type { User } from '../../contracts/messages/user.js';
import { isObject } from '../../util/json.js';
import { readJson } from '../http/body.js';
import { jsonResponse, respond } from '../http/respond.js';
import { clientFor, type GatewayEnv, noMesh } from '../parts.js';
import { withArgumentsWrapped } from './arguments.js';
import { type Exchange, Exchanges } from './exchanges.js';
import { withLongNumbers } from './http-digits.js';
import { Oversized } from './oversized.js';
import { isReply, leaveReply } from './replies.js';
import type { McpService } from './service.js';
import { isSessionId, newSessionId, SESSION_HEADER, SessionTransport } from './session.js';

const PARSE_ERROR = -32_700;
const SERVER_ERROR = -32_000;
const NO_SESSION = -32_001;

const rpcError = (status: number, code: number, message: string, headers = {}) =>
  jsonResponse({ jsonrpc: '2.0', error: { code, message }, id: null }, { status, headers });

const accepted = () => new Response(null, { status: 202 });

/** Streamable HTTP for every revision. Nothing is kept from one request to the next. */
export class McpEndpoint {
  readonly #open = new Exchanges();

  constructor(private readonly service: McpService) {}

  async answer({ req, env, var: { user } }: Context<GatewayEnv>): Promise<Response> {
    const request = req.raw;
    if (req.method !== 'POST' && req.method !== 'GET') {
      return rpcError(405, SERVER_ERROR, 'Method not allowed.', { allow: 'GET, POST' });
    }

    const oversized = new Oversized();
    const body = await readJson(request, (piece) => oversized.add(piece));

    if (!body.ok) {
      const { code, message } = body.error;
      if (code !== 'PAYLOAD_TOO_LARGE') return rpcError(400, PARSE_ERROR, message);

      const answer = oversized.answer(body);
      return answer ? jsonResponse(answer) : rpcError(413, SERVER_ERROR, message);
    }

    const message = req.method === 'POST' ? withArgumentsWrapped(body.data) : undefined;
    const exchange = this.#open.begin(user, request, message, env.outgoing);
    if (!exchange) return respond(failure('RATE_LIMITED', 'Too many streams are open.'));

    const response = (await isLegacyRequest(request, message))
      ? await this.#inSession(request, message, exchange)
      : await this.#current(request, message, exchange);

    response.headers.set('cache-control', 'no-store, no-transform');
    return withLongNumbers(response);
  }

  /** Answers the calls in flight, and then ends the streams that are left. */
  async close(): Promise<void> {
    await this.service.close();
    this.#open.endAll();
  }

  #current(request: Request, parsedBody: unknown, { user, onEnd }: Exchange): Promise<Response> {
    const handler = createMcpHandler(() => this.service.server(user), {
      legacy: 'reject',
      onerror: this.service.onError,
      bus: this.#changesFor(user),
    });

    const response = handler.fetch(request, { parsedBody });
    return response.finally(() => onEnd(handler.close));
  }

  #changesFor(user: User | undefined): ServerEventBus {
    return {
      publish() {},
      subscribe: (listener) =>
        this.service.catalogues.onChange(user, (list) =>
          listener({ kind: `${list}_list_changed` }),
        ),
    };
  }

  async #inSession(request: Request, message: unknown, exchange: Exchange): Promise<Response> {
    const { user, session, onEnd } = exchange;
    if (session !== null && !isSessionId(session)) {
      return rpcError(404, NO_SESSION, 'Session not found');
    }

    const mesh = () => clientFor(this.service.options.link, user);

    if (isReply(message)) {
      const client = mesh();
      const left = client ? await leaveReply(client, message) : noMesh();
      return left.ok ? accepted() : respond(left);
    }
    if (isObject(message) && isSpecType.CancelledNotification(message)) {
      this.#open.cancel(exchange, message.params.requestId);
      return accepted();
    }

    const { service } = this;
    const server = request.method === 'GET' ? service.listeningServer(user) : service.server(user);
    const transport = new SessionTransport(mesh);

    await server.connect(transport);
    if (!isInitializeRequest(message)) await transport.resume(request);
    onEnd(() => transport.close());

    const response = await transport.handleRequest(request, { parsedBody: message });
    if (isInitializeRequest(message)) response.headers.set(SESSION_HEADER, newSessionId(message));
    return response;
  }
}
