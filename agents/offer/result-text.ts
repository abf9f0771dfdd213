import type { Answer } from '../../contracts/answer.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';
import { isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { splitContent } from '../content.js';
import { withoutMedia } from '../media.js';

export const MOST_CHARACTERS = 16_000;
/** Room for the most that an Agent Skill gives at once, with all its escapes. */
const MOST_OF_AGENT_SKILL = 2 ** 20;

/**
 * What a model is told of an answer. Warnings come first, so that clipping the text does not remove
 * them.
 */
export function resultForModel(answer: Answer, data: unknown): object {
  const warnings = answer.warnings?.[0] && answer.warnings;
  return answer.ok ? { warnings, data } : { error: answer.error };
}

function withoutRepeats(data: unknown): unknown {
  if (!isObject(data)) return data;

  const { fields, blocks } = splitContent(data);
  return blocks.length > 0 ? { ...fields, [MCP_CONTENT]: blocks } : data;
}

/**
 * An Agent Skill's instructions, or a piece of one of its files. A model that followed only the first
 * part would go wrong, and `next_offset` would take it past the rest.
 */
function isFromAgentSkill(data: unknown): boolean {
  if (!isObject(data)) return false;

  const isPiece = 'file' in data && typeof data.uri === 'string' && data.uri.startsWith('skill://');
  return isPiece || Object.keys(data).sort().join() === 'files,instructions';
}

/** What a model that reads only text is told of a call. */
export function resultText(answer: Answer): string {
  const gist = resultForModel(answer, answer.ok && withoutRepeats(answer.data));
  const most = answer.ok && isFromAgentSkill(answer.data) ? MOST_OF_AGENT_SKILL : MOST_CHARACTERS;
  return clip(toJson(withoutMedia(gist).value), most);
}
