import {
  InsufficientScopeError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
} from '@modelcontextprotocol/client';
import { Type } from '@sinclair/typebox';
import { failure } from '../../contracts/errors.js';
import { TOOL_ERROR } from '../../contracts/manifest/mcp.js';
import { reader } from '../../contracts/schema/reader.js';
import { isObject } from '../../util/json.js';
import { clip } from '../../util/text.js';
import { timedOut } from '../calls/timed-run.js';
import { fromReturned } from '../code/verdicts.js';
import type { Mask } from '../config/secrets.js';
import { needsToken } from '../credentials/as-user.js';
import { unstarted, type Verdict } from '../host.js';
import { type ErrorBody, readErrorBody } from '../http/error-body.js';
import { readBlock } from './content.js';
import { NoTokenError } from './login/account.js';
import { outputOf } from './output.js';
import { causeIn } from './session.js';
import { toolError } from './tool-error.js';
import type { Tool } from './tool-manifest.js';
import { DeniedError } from './transports/denied.js';
import { LaterRoundError } from './transports/later-rounds.js';
import { type Pause, PausedError } from './transports/pause.js';

const NEVER_SENT = ['ECONNREFUSED', 'ENOTFOUND', 'EAI_AGAIN', 'UND_ERR_CONNECT_TIMEOUT'];

/** Not every 4xx: some frameworks send 408 or 499 for a handler that had begun. */
const TURNED_AWAY = [400, 401, 402, 403, 404, 405, 406, 410, 413, 415, 422, 431];

export const serverDown = (): Verdict =>
  unstarted(failure('SKILL_UNAVAILABLE', 'The MCP server behind this skill is down.'));

function rateLimited(retry_after_ms: number, complaint?: ErrorBody): Verdict {
  const { suggestion, details } = complaint?.options ?? {};
  const ending = complaint?.message ? `: ${complaint.message}` : '.';
  const message = `The MCP server has asked for a pause${ending}`;

  return unstarted(failure('RATE_LIMITED', message, { retry_after_ms, suggestion, details }));
}

export const ifPaused = (pause: Pause | undefined): Verdict | undefined =>
  pause?.remainingMs ? rateLimited(pause.remainingMs) : undefined;

/** Neither code opens a breaker, since it is about one user's token and not about the server. */
export function denied({ status, body }: DeniedError, mask: Mask): Verdict {
  const { message } = readErrorBody(body, mask);
  const said = `The MCP server answered with HTTP ${status}${message ? `: ${message}` : '.'}`;

  return status === 401
    ? needsToken(said, { status })
    : unstarted(failure('FORBIDDEN', said, { details: { status } }));
}

const readResult = reader(
  Type.Partial(
    Type.Object({
      content: Type.Unsafe<unknown[] | null>({ type: ['array', 'null'] }),
      structuredContent: Type.Unknown(),
      // Where the protocol's first revision had a tool's result.
      toolResult: Type.Unknown(),
      isError: Type.Unsafe<boolean | null>({ type: ['boolean', 'null'] }),
    }),
  ),
  'the result',
);

export const notMcp = (cause: string) =>
  failure('OUTPUT_INVALID', `The tool ran, but its result is not valid MCP: ${cause}`);

/**
 * Turns a tool's result into a verdict. An error result is not checked against the output schema.
 */
export function fromResult(result: unknown, tool: Tool, mask: Mask): Verdict {
  const read = readResult(result);
  if (!read.ok) return notMcp(clip(mask(read.error.message), 500));

  const { structuredContent, toolResult, isError } = read.data;
  const structured =
    toolResult === undefined ? structuredContent : (structuredContent ?? toolResult);
  const content = (read.data.content ?? []).map(readBlock);
  if (isError) return toolError(structured, content, mask);

  const carried = fromReturned(structured);
  return carried.ok ? fromReturned(outputOf(structured, content, tool.outputSchema)) : carried;
}

export const taskCancelled = (reason: string | undefined): Verdict =>
  failure('CANCELLED', `The MCP server cancelled the task${reason ? `: ${reason}` : '.'}`);

/** It is about this call's input, so like any `TOOL_ERROR` it opens no breaker. */
export function taskNeedsInput(reason: string | undefined): Verdict {
  const message = `The tool's task asked for input, which the mesh cannot give, so it was cancelled${reason ? `: ${reason}` : '.'}`;
  const suggestion = 'Tell the user. What the task had done before it asked stays done.';

  return failure(TOOL_ERROR, message, { suggestion });
}

/** For a call that got no result. Only what is sure to have had no effect is `unstarted`. */
export function fromError(error: unknown, mask: Mask): Verdict {
  const cause = clip(mask(causeIn(error)), 500);

  if (error instanceof ProtocolError) {
    return error.code === ProtocolErrorCode.InvalidParams
      ? failure('INPUT_INVALID_FORMAT', cause)
      : failure('EXECUTION_ERROR', `The tool failed: ${cause}`);
  }

  // A status of 4xx tells the breaker that the server is well.
  if (error instanceof LaterRoundError && error.status) {
    const details = { status: error.status };
    return failure('OUTCOME_UNKNOWN', `The MCP server gave no result: ${cause}`, { details });
  }

  if (error instanceof DeniedError) return denied(error, mask);

  if (error instanceof NoTokenError || error instanceof InsufficientScopeError) {
    // The cause is for the operator, and may name a file of the runner's.
    const message = "The MCP server did not take the runner's own token.";
    const status = error instanceof NoTokenError ? 401 : 403;
    return unstarted(failure('SKILL_UNAVAILABLE', message, { details: { status } }));
  }

  if (error instanceof PausedError) {
    const { status, retryAfterMs: retry_after_ms } = error;

    // A proxy may send 503 after the tool has begun.
    return status === 429
      ? rateLimited(retry_after_ms, readErrorBody(error.body, mask))
      : failure('OUTCOME_UNKNOWN', `The MCP server gave no result: ${cause}`, { retry_after_ms });
  }

  if (error instanceof SdkHttpError && TURNED_AWAY.includes(error.status)) {
    const message = `The MCP server turned the call away with HTTP ${error.status}.`;
    return unstarted(failure('SKILL_UNAVAILABLE', message, { details: { status: error.status } }));
  }

  const code = error instanceof SdkError ? error.code : undefined;
  const below = error instanceof Error && isObject(error.cause) ? error.cause.code : undefined;
  if (code === SdkErrorCode.RequestTimeout) return timedOut();
  if (code === SdkErrorCode.NotConnected || NEVER_SENT.includes(`${below}`)) return serverDown();

  return code === SdkErrorCode.InvalidResult
    ? notMcp(cause)
    : failure('OUTCOME_UNKNOWN', `The MCP server gave no result: ${cause}`);
}
