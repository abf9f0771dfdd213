import { type CallToolResult, type ContentBlock, isSpecType } from '@modelcontextprotocol/server';
import { splitContent } from '../../agents/content.js';
import { mediaNotIn, withoutMedia } from '../../agents/media.js';
import type { CallFacts, Failure, Outcome, Warning } from '../../contracts/answer.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { toJson, toMarked } from '../../util/json-text.js';
import { holdsBigNumber } from '../../util/numbers.js';

const text = (text: string): ContentBlock => ({ type: 'text', text });

export const notesOn = (warnings: Warning[]): ContentBlock[] =>
  warnings.length > 0 ? [text(toJson({ warnings }))] : [];

const isBlock = (block: unknown): block is ContentBlock => isSpecType.ContentBlock(block);

/**
 * The text that precedes the blocks: a lone text field as it is, other fields as JSON, and nothing
 * if the fields are empty.
 */
function contentOf(fields: JsonObject, blocks: unknown[]): ContentBlock[] {
  const { length } = Object.keys(fields);
  const prose = length === 1 ? (fields.text ?? fields.content ?? fields.result) : undefined;

  if ((length === 0 || prose === '') && blocks.length > 0) return [];
  return prose && typeof prose === 'string' ? [text(prose)] : asJson(fields, blocks);
}

/**
 * A value as JSON text, followed by the media in it. Media that the `later` blocks also hold is not
 * repeated.
 */
function asJson(whole: unknown, later: unknown[] = []): ContentBlock[] {
  const { value, shown } = withoutMedia(whole, ({ block }) => isBlock(block));
  const media: unknown[] = mediaNotIn(later, shown).map(({ block }) => block);

  return [text(toJson(value)), ...media.filter(isBlock)];
}

/** Clients refuse a whole result for one block that they do not know, so such a block goes as JSON. */
const asKnownBlocks = (blocks: unknown[]): ContentBlock[] =>
  blocks.flatMap((block) => (isBlock(block) ? block : asJson(block)));

/** The error as JSON, and then the MCP content of its details. */
function errorContentOf(error: Failure['error']): ContentBlock[] {
  const { fields, blocks } = splitContent(error.details ?? {});
  const details = Object.keys(fields).length > 0 ? fields : undefined;

  return [...asJson({ error: { ...error, details } }, blocks), ...asKnownBlocks(blocks)];
}

function successOf(data: unknown): { content: ContentBlock[]; structuredContent: JsonObject } {
  // Older revisions take only an object as a structured result.
  const whole = isObject(data) ? data : { result: data };
  const { fields, blocks } = splitContent(whole);
  const { [MCP_CONTENT]: listed, ...rest } = whole;

  return {
    content: [...contentOf(fields, blocks), ...asKnownBlocks(blocks)],
    structuredContent: Array.isArray(listed) && listed.every(isBlock) ? rest : whole,
  };
}

/** The SDK writes JSON by itself, so long numbers pass it marked. Both transports unmark them. */
const withMarks = (result: CallToolResult): CallToolResult =>
  holdsBigNumber(result) ? JSON.parse(JSON.stringify(result, toMarked)) : result;

/**
 * Turns an answer into a tool result. The text holds all that a model needs, since many clients
 * show it nothing else. An error gets no structured content, because older clients would check that
 * against the output schema.
 */
export function resultOf(answer: Outcome & Partial<CallFacts>): CallToolResult {
  const { trace_id, call_id, warnings = [] } = answer;
  const _meta = call_id ? { 'skillmesh/trace_id': trace_id, 'skillmesh/call_id': call_id } : {};
  const notes = notesOn(warnings);

  if (!answer.ok) {
    const content = [...errorContentOf(answer.error), ...notes];
    return withMarks({ isError: true, content, _meta });
  }

  const { content, structuredContent } = successOf(answer.data);
  return withMarks({ content: [...content, ...notes], structuredContent, _meta });
}
