import type { Answer } from '../../contracts/answer.js';
import { clip } from '../../contracts/text.js';

const MOST_CHARACTERS = 16_000;

/** What a model is told of a call. Warnings come first, where a cut cannot take them. */
export function resultText(answer: Answer): string {
  const warnings = answer.warnings?.[0] && answer.warnings;
  const result = answer.ok ? { warnings, data: answer.data } : { error: answer.error };
  return clip(JSON.stringify(result), MOST_CHARACTERS);
}
