import { type Client, ProtocolError, ProtocolErrorCode } from '@modelcontextprotocol/client';
import { Type } from '@sinclair/typebox';
import { failure } from '../../../contracts/errors.js';
import { Closed } from '../../../contracts/fields.js';
import { MCP_CONTENT, TOOL_ERROR } from '../../../contracts/manifest/mcp.js';
import { RESOURCE_NOT_FOUND, type Relay } from '../../../contracts/manifest/relays.js';
import type { Schema } from '../../../contracts/schema/walk.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import { clip } from '../../../util/text.js';
import { fromReturned } from '../../code/verdicts.js';
import type { Mask } from '../../config/secrets.js';
import type { Verdict } from '../../host.js';
import { callHeaders } from '../../http/call-headers.js';
import { tidied } from '../content.js';
import type { Send } from '../mcp-host.js';
import { originalOf } from '../transports/messages.js';
import { type Ask, itemsIn, LISTS, type List, NotMcpError, pageOf } from './lists.js';

export interface RelayRequest {
  /** `{server}` stands for the server's name. */
  description: string;
  input: Schema;
  /** Rejects as `ask` does, or with a `NotMcpError`. */
  perform(input: JsonObject, ask: Ask, mask: Mask): Promise<Verdict>;
}

const { InvalidParams, MethodNotFound, ResourceNotFound } = ProtocolErrorCode;

const Arguments = Type.Optional(
  Type.Unsafe({ type: 'object', additionalProperties: { type: 'string' } }),
);

const isRefusal = (error: unknown, ...codes: number[]): error is ProtocolError =>
  error instanceof ProtocolError && codes.includes(error.code);

const listing = (list: List, what: string): RelayRequest => ({
  description: `Lists the ${what} of the MCP server {server}, a page at a time.`,
  input: Closed({ cursor: Type.Optional(Type.String()) }),
  perform: ({ cursor }, ask, mask) => pageOf(list, cursor, ask, mask),
});

function completing(type: string, key: 'uri' | 'name', what: string): RelayRequest {
  return {
    description: `Suggests values for an argument of one of the ${what} of the MCP server {server}.`,
    input: Closed({
      [key]: Type.String(),
      argument: Type.String(),
      value: Type.String(),
      arguments: Arguments,
    }),

    async perform(input, ask) {
      const { completion } = await ask('completion/complete', {
        ref: { type, [key]: input[key] },
        argument: { name: input.argument, value: input.value },
        context: input.arguments ? { arguments: input.arguments } : undefined,
      });
      if (!isObject(completion)) throw new NotMcpError('completion');

      return fromReturned(tidied({ ...completion, values: itemsIn(completion, 'values') }));
    },
  };
}

export const REQUESTS: Record<Relay, RelayRequest> = {
  'resources.list': listing(LISTS.resources, 'resources'),
  'resources.templates': listing(LISTS.templates, 'resource templates'),
  'resources.complete': completing('ref/resource', 'uri', 'resource templates'),
  'prompts.list': listing(LISTS.prompts, 'prompts'),
  'prompts.complete': completing('ref/prompt', 'name', 'prompts'),

  'resources.read': {
    description: 'Reads a resource of the MCP server {server}.',
    input: Closed({ uri: Type.String() }),

    async perform({ uri }, ask, mask) {
      try {
        // As blocks, so that masks and models treat binary contents like those of a tool.
        const contents = itemsIn(await ask('resources/read', { uri }), 'contents');
        const blocks = contents.map((resource) => tidied({ type: 'resource', resource }));
        return fromReturned({ [MCP_CONTENT]: blocks });
      } catch (error) {
        if (!isRefusal(error, ResourceNotFound, InvalidParams)) throw error;
        return failure(RESOURCE_NOT_FOUND, clip(mask(error.message), 500));
      }
    },
  },

  'prompts.get': {
    description: 'Gets a prompt of the MCP server {server}, with its arguments filled in.',
    input: Closed({ name: Type.String(), arguments: Arguments }),

    async perform(input, ask) {
      const prompt = await ask('prompts/get', input);
      const messages = itemsIn(prompt, 'messages');
      return fromReturned(tidied({ description: prompt.description ?? null, messages }));
    },
  },
};

/** A server that does not know a method for listing has nothing to list. */
export function asking(
  client: Client,
  options: { signal: AbortSignal; timeout: number },
  _meta?: JsonObject,
): Ask {
  return async (method, params) => {
    try {
      const request = { method, params: { ...params, _meta } };
      const result = originalOf(await client.request(request, options));
      return isObject(result) ? result : {};
    } catch (error) {
      const list = Object.values(LISTS).find((it) => it.method === method);
      if (list && isRefusal(error, MethodNotFound)) return { [list.field]: [] };
      throw error;
    }
  };
}

/**
 * Whatever error the server sends is its answer to this one request. Servers use any code for a URI
 * or a name that they do not know, so none may open the breaker for everyone.
 */
export function sendRelay(relay: Relay): Send {
  return async (client, { request, signal }, mask) => {
    const { traceparent } = callHeaders(request);
    // The run's own deadline comes first.
    const ask = asking(client, { signal, timeout: request.timeout_ms + 1000 }, { traceparent });

    try {
      const input = isObject(request.input) ? request.input : {};
      return await REQUESTS[relay].perform(input, ask, mask);
    } catch (error) {
      if (error instanceof NotMcpError) return failure('OUTPUT_INVALID', error.message);
      if (!(error instanceof ProtocolError)) throw error;

      const code = error.code === InvalidParams ? 'INPUT_INVALID_FORMAT' : TOOL_ERROR;
      return failure(code, clip(mask(error.message), 500));
    }
  };
}
