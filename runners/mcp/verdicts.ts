import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { failure } from '../../contracts/errors.js';
import { isObject } from '../../contracts/json.js';
import { clip } from '../../contracts/text.js';
import { fromReturned } from '../code/verdicts.js';
import { unstarted, type Verdict } from '../host.js';
import type { Mask } from '../secrets.js';
import { outputOf, textIn } from './output.js';
import { causeIn } from './server.js';
import { TOOL_ERROR, type Tool } from './tool-manifest.js';

const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/** Not every 4xx: some frameworks send 408 or 499 for a handler that had begun. */
const TURNED_AWAY = [400, 401, 402, 403, 404, 405, 406, 410, 413, 415, 422, 429, 431];

export const serverDown = (): Verdict =>
  unstarted(failure('SKILL_UNAVAILABLE', 'The MCP server behind this skill is down.'));

/** An error is not output, so no schema is held against it. */
export function fromResult(result: CallToolResult, tool: Tool, mask: Mask): Verdict {
  const { content = [], structuredContent: structured, isError } = result;

  const read = fromReturned(structured);
  if (!read.ok) return read;
  if (!isError) return fromReturned(outputOf(result, tool.outputSchema));

  const message = mask(textIn(content) || JSON.stringify(structured) || 'The tool gave no reason.');
  const suggestion = 'Correct the call if the message says how. Otherwise tell the user.';
  return failure(TOOL_ERROR, clip(message, 4000), { suggestion });
}

/** For a call that got no result. Only what is sure to have had no effect is `unstarted`. */
export function fromError(error: unknown, mask: Mask): Verdict {
  const cause = clip(mask(causeIn(error)), 500);

  if (error instanceof ProtocolError) {
    return error.code === ProtocolErrorCode.InvalidParams
      ? failure('INPUT_INVALID_FORMAT', cause)
      : failure('EXECUTION_ERROR', `The tool failed: ${cause}`);
  }

  if (error instanceof SdkHttpError && TURNED_AWAY.includes(error.status)) {
    const message = `The MCP server turned the call away with HTTP ${error.status}.`;
    return unstarted(failure(error.status === 429 ? 'RATE_LIMITED' : 'SKILL_UNAVAILABLE', message));
  }

  const code = error instanceof SdkError ? error.code : undefined;
  const below = error instanceof Error && isObject(error.cause) ? error.cause.code : undefined;
  if (code === SdkErrorCode.NotConnected || NEVER_SENT.includes(`${below}`)) return serverDown();

  return code === SdkErrorCode.InvalidResult
    ? failure('OUTPUT_INVALID', `The tool's result is not valid MCP: ${cause}`)
    : failure('OUTCOME_UNKNOWN', `The MCP server gave no result: ${cause}`);
}
