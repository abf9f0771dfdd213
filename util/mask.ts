/** What stands in place of a value that is hidden. */
export const MASK = '***';

export type Span = readonly [start: number, end: number];

/** Spans that overlap are hidden as one, so that hiding one never leaves the rest of another. */
export function hideSpans(text: string, spans: readonly Span[]): string {
  if (spans.length === 0) return text;

  let [masked, done] = ['', 0];

  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start > done || masked === '') masked += text.slice(done, start) + MASK;
    done = Math.max(done, end);
  }
  return masked + text.slice(done);
}

/** Masks all of a text except where `spared` stands in it. */
export const maskAround = (
  spared: string | undefined,
  text: string,
  mask: (text: string) => string,
): string => (spared ? text.split(spared).map(mask).join(spared) : mask(text));
