import type { Answer } from '../../contracts/answer.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';
import { isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { splitContent } from '../content.js';
import { withoutMedia } from '../media.js';

export const MOST_CHARACTERS = 16_000;
const LONGEST_INSTRUCTIONS = 500_000;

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

/** The answer of an Agent Skill. A model that followed only the first part of it would go wrong. */
const areInstructions = (data: unknown) =>
  isObject(data) && Object.keys(data).sort().join() === 'files,instructions';

/** What a model that reads only text is told of a call. */
export function resultText(answer: Answer): string {
  const gist = resultForModel(answer, answer.ok && withoutRepeats(answer.data));
  const most = answer.ok && areInstructions(answer.data) ? LONGEST_INSTRUCTIONS : MOST_CHARACTERS;
  return clip(toJson(withoutMedia(gist).value), most);
}
