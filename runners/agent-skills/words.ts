import { MOST_WORDS_LENGTH } from '../../contracts/manifest/agent-skill.js';

/** A longer run of letters is a hash, or a sentence in a script without spaces, and is split. */
const WORD = /[\p{L}\p{M}][\p{L}\p{M}\d]{1,23}/gu;

/**
 * The words of a text, each once, the most frequent first, as many as a manifest takes. Routers hold
 * every manifest in memory, so they get these and not the text.
 */
export function frequentWords(text: string): string {
  const counts = new Map<string, number>();
  for (const [word] of text.toLowerCase().matchAll(WORD)) {
    counts.set(word, (counts.get(word) ?? 0) + 1);
  }

  const all = [...counts]
    .sort(([, a], [, b]) => b - a)
    .map(([word]) => `${word} `)
    .join('');
  return all.slice(0, all.lastIndexOf(' ', MOST_WORDS_LENGTH) + 1).trim();
}
