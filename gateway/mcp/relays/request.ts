import { ProtocolError, ProtocolErrorCode, type ServerContext } from '@modelcontextprotocol/server';
import type { Client } from '../../../agents/client.js';
import type { Answer, Failure } from '../../../contracts/answer.js';
import { type Offering, type Relay, relayName } from '../../../contracts/manifest/relays.js';
import { traceIdIn } from '../../../contracts/messages/trace.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import { toMarked } from '../../../util/json-text.js';
import { type Address, meantBy, qualified } from './addresses.js';
import type { Directory } from './directory.js';

/** One request of a client for resources, prompts or completions. */
export interface ClientRequest {
  /** Acts for the client's user. */
  mesh: Client;
  directory: Directory;
  context: ServerContext;
  sessionId?: string;
  /** Whether the client can send its user to a page. */
  opensUrls: boolean;
}

/** The SDK writes JSON by itself, so long numbers pass it marked. */
const withMarks = <Value>(value: Value): Value => JSON.parse(JSON.stringify(value, toMarked));

export const invalidParams = (message: string) =>
  new ProtocolError(ProtocolErrorCode.InvalidParams, message);

/** Only a tool's result can be an error, so here the mesh's error is the data of a protocol error. */
export function errorOf({ error }: Failure): ProtocolError {
  const { InvalidParams, InternalError } = ProtocolErrorCode;
  const code = error.code.startsWith('INPUT_') ? InvalidParams : InternalError;

  return new ProtocolError(code, `${error.code}: ${error.message}`, withMarks(error));
}

/** Undefined if the user has no server that it could belong to. Throws if there are several. */
export function addressOf(
  offering: Offering,
  given: string,
  { directory }: ClientRequest,
): Address | undefined {
  const addresses = meantBy(directory, offering, given);
  if (addresses.length <= 1) return addresses[0];

  const choices = addresses.map((it) => qualified(offering, it));
  throw invalidParams(`Several servers may have ${given}. Ask for ${choices.join(' or ')}.`);
}

/** A call like any other, with the user's rights and in the client's trace. */
export async function callSkill(
  { mesh, context, sessionId: session_id }: ClientRequest,
  skill: string,
  input: JsonObject,
  options: { timeout_ms?: number; version?: string },
): Promise<Answer<JsonObject>> {
  const given = context.mcpReq._meta?.traceparent ?? context.http?.req?.headers.get('traceparent');
  const traceparent = typeof given === 'string' && traceIdIn(given) ? given : undefined;

  const answer = await mesh.invoke(skill, input, { ...options, session_id, traceparent });
  return answer.ok
    ? { ...answer, data: isObject(answer.data) ? withMarks(answer.data) : {} }
    : answer;
}

export const callRelay = (
  request: ClientRequest,
  [server, relay]: [server: string, relay: Relay],
  input: JsonObject,
  timeout_ms?: number,
) => callSkill(request, relayName(server, relay), input, { timeout_ms });

export const metaOf = ({ trace_id, call_id, warnings }: Answer) => ({
  'skillmesh/trace_id': trace_id,
  'skillmesh/call_id': call_id,
  ...(warnings?.[0] && { 'skillmesh/warnings': warnings }),
});

export const notMcp = (what: string) =>
  new ProtocolError(ProtocolErrorCode.InternalError, `The server's ${what} is not valid MCP.`);
