/** Throws for bytes that are not UTF-8, which would otherwise become other text in silence. */
export const utf8 = new TextDecoder('utf-8', { fatal: true });

/** The first `length` characters, counted as JSON Schema counts them: an emoji is never halved. */
export function firstCharacters(text: string, length: number): string {
  if (text.length <= length) return text;

  let end = 0;
  for (let count = 0; count < length && end < text.length; count++) {
    end += (text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1;
  }
  return text.slice(0, end);
}

/** Keeps foreign text from swelling a message. */
export function clip(text: string, length: number): string {
  const start = firstCharacters(text, length);
  return start.length < text.length ? `${start}…` : text;
}

export const count = (amount: number, noun: string) =>
  `${amount} ${noun}${amount === 1 ? '' : 's'}`;
