import { MOST_WORDS } from '../../contracts/manifest/agent-skill.js';

/** A longer run of letters is a hash, or a sentence in a script without spaces, and is split. */
const WORD = /[\p{L}\p{M}][\p{L}\p{M}\d]{1,23}/gu;

/**
 * How often a text has each of its most frequent words. Routers hold every manifest in memory, so
 * they get this and not the text.
 */
export function frequentWords(text: string): Record<string, number> {
  const counts = new Map<string, number>();
  for (const [word] of text.toLowerCase().matchAll(WORD)) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }

  return Object.fromEntries([...counts].sort(([, a], [, b]) => b - a).slice(0, MOST_WORDS));
}
