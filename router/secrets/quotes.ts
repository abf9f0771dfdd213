// A result that is stored may quote a user's secret. The call that reads it later has never seen that
// secret, so the result is stored with its position. A position, unlike a copy, is small.
import type { Call } from '../pipeline/call.js';
import { noteForRecords, secretMasksOf } from './for-records.js';
import { textsIn } from './mask.js';
import { type SecretTexts, secretsOf, withSecrets } from './secrets.js';

/** The index of a text among the result's `textsIn`, and the part of that text that is secret. */
type Quote = [text: number, start: number, end: number];

export type WithQuotes<Kept> = Kept & { quotes?: Quote[] };

/** One position for each secret that the value holds. */
function quotesIn(call: Call, value: unknown): Map<string, Quote> {
  const masks = secretMasksOf(call);
  const texts = masks.length > 0 ? textsIn(value) : [];
  const quotes = new Map<string, Quote>();

  for (const mask of masks) {
    for (const [at, spans] of mask.spansIn(texts).entries())
      for (const [start, end] of spans)
        quotes.set(texts[at]?.slice(start, end) ?? '', [at, start, end]);
  }
  return quotes;
}

/** Adds the positions to a result that is about to be stored. */
export function withQuotes<Kept extends object>(call: Call, kept: Kept): WithQuotes<Kept> {
  const quotes = quotesIn(call, kept);
  return quotes.size > 0 ? { ...kept, quotes: [...quotes.values()] } : kept;
}

/** Takes the positions off a stored result, and keeps the secrets at them off this call's records. */
export function takeQuotes<Kept extends object>(call: Call, stored: WithQuotes<Kept>): Kept {
  const { quotes, ...kept } = stored;
  if (!quotes) return stored;

  const texts = textsIn(kept);
  noteForRecords(
    call,
    quotes.flatMap(([at, start, end]) => texts[at]?.slice(start, end) ?? []),
  );
  return kept as Kept;
}

/** The secrets of a job or a shadow: the call's own, and those of other calls that its input quotes. */
export function secretsToPassOn(call: Call): SecretTexts | undefined {
  const values = call.parent ? [...quotesIn(call, call.sent.value).keys()] : [];
  return secretsOf(withSecrets(call, { values }))?.texts;
}
