import {
  type CompleteRequestParams,
  type CompleteResult,
  type GetPromptRequestParams,
  type GetPromptResult,
  type InputRequiredResult,
  isSpecType,
  type ReadResourceResult,
  ResourceNotFoundError,
} from '@modelcontextprotocol/server';
import type { Failure } from '../../../contracts/answer.js';
import { MCP_CONTENT } from '../../../contracts/manifest/mcp.js';
import { RESOURCE_NOT_FOUND } from '../../../contracts/manifest/relays.js';
import { asList, isObject } from '../../../util/json.js';
import { askToAuthorize } from '../authorization.js';
import { shown } from './addresses.js';
import { readableBlock } from './links.js';
import {
  addressOf,
  type ClientRequest,
  callRelay,
  errorOf,
  invalidParams,
  metaOf,
  notMcp,
} from './request.js';

/** The most values that the protocol allows in one completion. */
const MOST_VALUES = 100;

/** Has the client offer its user the page where they connect their account, or else throws. */
function afterFailure(failed: Failure, { context, opensUrls }: ClientRequest): InputRequiredResult {
  const question = opensUrls && askToAuthorize(failed, undefined, context);
  if (question) return question;

  throw errorOf(failed);
}

export async function readResource(
  uri: string,
  request: ClientRequest,
): Promise<ReadResourceResult | InputRequiredResult> {
  const address = addressOf('resources', uri, request);
  if (!address) throw new ResourceNotFoundError(uri);

  const { server, own } = address;
  const answer = await callRelay(request, [server, 'resources.read'], { uri: own });

  if (!answer.ok) {
    const { code, message } = answer.error;
    if (code === RESOURCE_NOT_FOUND) throw new ResourceNotFoundError(uri, message);
    return afterFailure(answer, request);
  }

  const result = {
    contents: asList(answer.data[MCP_CONTENT]).map((it) => isObject(it) && it.resource),
  };
  if (!isSpecType.ReadResourceResult(result)) throw notMcp('resource');

  const uriOf = (it: string) =>
    it === own ? uri : shown(request.directory, 'resources', { server, own: it });
  const { contents }: ReadResourceResult = result;
  return { contents: contents.map((it) => ({ ...it, uri: uriOf(it.uri) })), _meta: metaOf(answer) };
}

export async function getPrompt(
  { name, arguments: given }: GetPromptRequestParams,
  request: ClientRequest,
): Promise<GetPromptResult | InputRequiredResult> {
  const address = addressOf('prompts', name, request);
  if (!address) throw invalidParams(`There is no prompt named ${name}.`);

  const { server, own } = address;
  const answer = await callRelay(request, [server, 'prompts.get'], { name: own, arguments: given });
  if (!answer.ok) return afterFailure(answer, request);

  const prompt = answer.data;
  if (!isSpecType.GetPromptResult(prompt)) throw notMcp('prompt');

  const messages = prompt.messages.map((it) => ({
    ...it,
    content: readableBlock(it.content, server, request.directory),
  }));
  return { description: prompt.description, messages, _meta: metaOf(answer) };
}

export async function complete(
  { ref, argument, context }: CompleteRequestParams,
  request: ClientRequest,
): Promise<CompleteResult> {
  const [offering, key, given] =
    ref.type === 'ref/prompt'
      ? (['prompts', 'name', ref.name] as const)
      : (['resources', 'uri', ref.uri] as const);

  const address = addressOf(offering, given, request);
  if (!address) throw invalidParams(`There is no prompt or resource template ${given}.`);

  const relay = `${offering}.complete` as const;
  if (!request.directory.has(address.server, relay)) return { completion: { values: [] } };

  const answer = await callRelay(request, [address.server, relay], {
    [key]: address.own,
    argument: argument.name,
    value: argument.value,
    arguments: context?.arguments,
  });
  if (!answer.ok) throw errorOf(answer);

  const values = asList(answer.data.values);
  const cut = values.length > MOST_VALUES && {
    values: values.slice(0, MOST_VALUES),
    hasMore: true,
  };
  const result = { completion: { ...answer.data, ...cut }, _meta: metaOf(answer) };

  if (!isSpecType.CompleteResult(result)) throw notMcp('completion');
  return result;
}
