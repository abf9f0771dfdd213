import { stemmer } from 'stemmer';

/** English words that say nothing about a task. */
const FILLERS = new Set(
  `a about additionally after all also am an and any are as at be been being both but by can could
  d did do does each finally for from had has have he hello her here hey hi him his how i if in into
  is it its just kindly like ll m may me might my need of on or our please re s shall she should so
  some such t than thank thanks that the their them then there these they this those to us ve very
  want was we were what when where which while who whom why will with would you your`.split(/\s+/),
);

/** Chinese characters that say nothing about a task, alone or beside each other. */
const CHINESE_FILLERS = /^[的了吗呢吧啊我你您他她它们请帮想要给把是在和与及一个下些这那]+$/;

/** Scripts that are written without spaces between words. */
const UNSPACED = '\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}';
const LETTERS = `(?:(?![${UNSPACED}])[\\p{L}\\p{M}])+`;
const RUNS = new RegExp(`([${UNSPACED}]+)|(${LETTERS})\\d*`, 'gu');
const HUMPS = /(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})/gu;

/** `getHTTPStatus` and `get_http_status` as plain words. */
export const spaced = (name: string): string => name.replace(HUMPS, ' ').replace(/[_.-]+/g, ' ');

/** Each character and each pair of neighbours: that needs no dictionary, and misses no word. */
function pieces(run: string): string[] {
  const characters = [...run];
  const pairs = characters.slice(1).map((it, at) => characters[at] + it);
  return [...characters, ...pairs].filter((it) => !CHINESE_FILLERS.test(it));
}

/** The words of a text as it spells them, in lower case. */
export function wordsOf(text: string): string[] {
  const runs = text.normalize('NFKC').replace(HUMPS, ' ').toLowerCase().matchAll(RUNS);

  return [...runs].flatMap(([run, unspaced, letters = '']) => {
    if (unspaced) return pieces(run);

    // A number is an argument, unless it ends a word: `sha256` counts as itself and as `sha`.
    return [...new Set([letters, run])].filter((word) => !FILLERS.has(word));
  });
}

/** What keyword search compares: `orders` and `ordering` are one term. */
export const termsOf = (text: string): string[] => wordsOf(text).map((word) => stemmer(word));
