import { type CallToolResult, type ContentBlock, isSpecType } from '@modelcontextprotocol/server';
import type { CallFacts, Outcome } from '../../contracts/answer.js';
import { isObject, type JsonObject } from '../../contracts/json.js';
import { MCP_CONTENT } from '../../contracts/mcp.js';

const text = (text: string): ContentBlock => ({ type: 'text', text });

/** Older revisions take only an object as a structured result. */
function split(data: unknown): { fields: JsonObject; blocks: ContentBlock[] } {
  if (!isObject(data)) return { fields: { result: data }, blocks: [] };

  const { [MCP_CONTENT]: blocks, ...fields } = data;
  const areBlocks = Array.isArray(blocks) && blocks.every((it) => isSpecType.ContentBlock(it));
  return areBlocks ? { fields, blocks } : { fields: data, blocks: [] };
}

/** Prose goes as it is. An empty one is left out if there is something else to show. */
function inText(fields: JsonObject, blocks: ContentBlock[]): ContentBlock[] {
  const prose = Object.keys(fields).length === 1 ? (fields.text ?? fields.content) : undefined;
  if (prose === '' && blocks.length > 0) return [];

  return [text(prose && typeof prose === 'string' ? prose : JSON.stringify(fields))];
}

/**
 * Everything that a model needs is in the text, since many clients show it nothing else. An error
 * has no structured form, which older clients would hold to the tool's output schema.
 */
export function resultOf(answer: Outcome & Partial<CallFacts>): CallToolResult {
  const { trace_id, call_id, warnings = [] } = answer;
  const _meta = call_id ? { 'skillmesh/trace_id': trace_id, 'skillmesh/call_id': call_id } : {};
  const notes = warnings.length > 0 ? [text(JSON.stringify({ warnings }))] : [];

  if (!answer.ok) {
    const content = [text(JSON.stringify({ error: answer.error })), ...notes];
    return { isError: true, content, _meta };
  }

  const { fields, blocks } = split(answer.data);
  const content = [...inText(fields, blocks), ...blocks, ...notes];

  return { content, structuredContent: fields, _meta };
}
