import { clip, firstCharacters } from '../../../util/text.js';

/** Cuts a long text at the end of a sentence or paragraph, if one ends in its second half. */
export function shortened(written: string, length: number): string {
  const text = written.replace(/[^\S\n]+\n|\r/g, (it) => (it === '\r' ? '' : '\n')).trim();
  const start = firstCharacters(text, length);
  if (start === text) return text;

  const whole = /^.*(?:[.!?。](?=\s)|(?=\n\n))/s.exec(start)?.[0] ?? '';
  return whole.length > length / 2 ? whole.trim() : clip(text, length);
}

/** Joins texts as sentences, and leaves out those that are missing. */
export const sentences = (...texts: unknown[]): string | undefined =>
  texts
    .filter((it) => typeof it === 'string' && it)
    .map((it, at, all) => (at < all.length - 1 && /[\p{L}\p{N})]$/u.test(`${it}`) ? `${it}.` : it))
    .join(' ') || undefined;

/** Writes a document's text where a manifest would read `${` as a variable and `{{` as a placeholder. */
export const literal = (text: string): string =>
  text.replace(/\$\{|\{(?=\{)/g, (mark) => (mark === '{' ? "{{'{'}}" : "${{'{'}}"));

/** Percent-encodes what a manifest's URL would read as a variable, a placeholder or a fragment. */
export const literalInUrl = (text: string): string =>
  text.replace(/\$(?=\{|$)|[{}#\\\s]/g, encodeURIComponent);

const CEL_WORDS = ['in', 'true', 'false', 'null'];

/** The placeholder for a field of the input. Its name holds no quote, brace or backslash. */
export const placeholder = (field: string): string =>
  /^[a-z_]\w*$/i.test(field) && !CEL_WORDS.includes(field)
    ? `{{input.${field}}}`
    : `{{input['${field}']}}`;
