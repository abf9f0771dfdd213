import { hideSpans, type Span } from '../../util/mask.js';
import type { Mask } from './secrets.js';

/** Hides exactly these texts, and so is safe for a skill's output. */
export const exactMask =
  (spellings: string[]): Mask =>
  (text) => {
    const found: Span[] = [];

    for (const it of spellings) {
      for (let at = text.indexOf(it); at >= 0; at = text.indexOf(it, at + it.length)) {
        found.push([at, at + it.length]);
      }
    }
    return hideSpans(text, found);
  };
