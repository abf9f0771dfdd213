import type { Mask } from './secrets.js';

/**
 * Hides exactly these texts, and so is safe for a skill's output. Texts that overlap are hidden as
 * one, so that hiding one never leaves the rest of another to be read.
 */
export const exactMask =
  (spellings: string[]): Mask =>
  (text) => {
    const found: [start: number, end: number][] = [];

    for (const it of spellings) {
      for (let at = text.indexOf(it); at >= 0; at = text.indexOf(it, at + it.length)) {
        found.push([at, at + it.length]);
      }
    }

    let masked = '';
    let done = 0;
    for (const [start, end] of found.sort(([a], [b]) => a - b)) {
      if (start >= done) masked += `${text.slice(done, start)}***`;
      done = Math.max(done, end);
    }
    return masked + text.slice(done);
  };
