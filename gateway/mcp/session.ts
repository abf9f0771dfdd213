// Clients of the 2025 revisions declare their capabilities once, and expect a session to remember
// them. Here the session's id holds them, so that any gateway can serve any request. The id grants
// nothing: each request has its own token.
import {
  DEFAULT_NEGOTIATED_PROTOCOL_VERSION,
  type InitializeRequest,
  isJSONRPCRequest,
  isJSONRPCResponse,
  type JSONRPCMessage,
  type JSONRPCRequest,
  type RequestId,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import type { Client } from '../../agents/client.js';
import { randomHex } from '../../util/ids.js';
import { noMesh } from '../parts.js';
import { openQuestion, takeReply } from './replies.js';
import { elicitationModes } from './service.js';

export const SESSION_HEADER = 'mcp-session-id';

const SESSION_ID = /^[\da-f]{32}(\.form)?(\.url)?$/;

export const isSessionId = (text: string): boolean => SESSION_ID.test(text);

export const newSessionId = ({ params }: InitializeRequest): string =>
  [randomHex(), ...elicitationModes(params.capabilities)].join('.');

/** The `initialize` with which a request's client must have begun. */
function initializeFor({ headers }: Request): JSONRPCRequest {
  const modes = headers.get(SESSION_HEADER)?.split('.').slice(1) ?? [];
  const elicitation = Object.fromEntries(modes.map((mode) => [mode, {}]));

  const params = {
    protocolVersion: headers.get('mcp-protocol-version') ?? DEFAULT_NEGOTIATED_PROTOCOL_VERSION,
    capabilities: modes.length > 0 ? { elicitation } : {},
    clientInfo: { name: 'unknown', version: '0' },
  };
  return { jsonrpc: '2.0', id: randomHex(), method: 'initialize', params };
}

/** Carries one HTTP request of a session, to a server that is made for it. */
export class SessionTransport extends WebStandardStreamableHTTPServerTransport {
  readonly #closed = new AbortController();
  #resuming: { id: RequestId; done(): void } | undefined;

  constructor(private readonly mesh: () => Client | undefined) {
    super();
  }

  /** Tells the new server what the client said when the session began. */
  resume(request: Request): Promise<void> {
    const initialize = initializeFor(request);

    return new Promise((done) => {
      this.#resuming = { id: initialize.id, done };
      this.onmessage?.(initialize);
    });
  }

  override async send(message: JSONRPCMessage, options?: { relatedRequestId?: RequestId }) {
    if (isJSONRPCResponse(message) && message.id === this.#resuming?.id) {
      return this.#resuming?.done();
    }
    if (!isJSONRPCRequest(message)) return super.send(message, options);

    const mesh = this.mesh();
    if (!mesh) throw new Error(noMesh().error.message);

    const id = await openQuestion(mesh);
    void takeReply(mesh, id, this.#closed.signal).then(
      (reply) => reply && this.onmessage?.({ ...reply, id: message.id }),
    );
    return super.send({ ...message, id }, options);
  }

  override close(): Promise<void> {
    this.#closed.abort();
    return super.close();
  }
}
