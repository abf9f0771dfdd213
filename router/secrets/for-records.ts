import { ancestryOf, type Call, type History } from '../pipeline/call.js';
import { Mask, textsIn } from './mask.js';
import { type SecretTexts, secretsOf, withSecrets } from './secrets.js';

/** What the calls below an agent's call have bound or marked as sensitive so far, by the history of the agent's call. */
const boundBelow = new WeakMap<History, Mask>();

const rootOf = (call: Call) => (ancestryOf(call)[0] ?? call).history;

/** A step or a nested call may return what it has bound, and its caller may pass that on. */
export function noteForRecords(call: Call, values: Iterable<string>): void {
  const root = rootOf(call);
  const mask = boundBelow.get(root) ?? new Mask([]);

  mask.add(values);
  if (mask.secrets.size > 0) boundBelow.set(root, mask);
}

/** A copy of an agent's call that also has the secrets of the calls below it. */
export function withSecretsBelow(call: Call): Call {
  const below = call.parent ? undefined : boundBelow.get(call.history);
  return below ? withSecrets(call, { values: [...below.secrets] }) : call;
}

const masksOf = (call: Call) =>
  [secretsOf(call)?.all, boundBelow.get(rootOf(call))].filter((it) => it !== undefined);

/** A value of a call as events and the audit record may hold it, since these are not encrypted. */
export const withoutUserValues = <Value>(call: Call, value: Value): Value =>
  masksOf(call).reduce((it, mask) => mask.json(it), value);

/** Where a result holds a value of the user zone: in which of its `textsIn`, and from where to where. */
type Quote = [text: number, start: number, end: number];

function quotesIn(call: Call, value: unknown): Map<string, Quote> {
  const masks = masksOf(call);
  const quotes = new Map<string, Quote>();

  const texts = masks.length > 0 ? textsIn(value) : [];

  for (const mask of masks) {
    for (const [at, spans] of mask.spansIn(texts).entries())
      for (const [start, end] of spans)
        quotes.set(texts[at]?.slice(start, end) ?? '', [at, start, end]);
  }
  return quotes;
}

/** For a job or a shadow that is made from the call, whose input may hold what an earlier call has bound. */
export function secretsToPassOn(call: Call): SecretTexts | undefined {
  const values = call.parent ? [...quotesIn(call, call.sent.value).keys()] : [];
  return secretsOf(withSecrets(call, { values }))?.texts;
}

export type WithQuotes<Kept> = Kept & { quotes?: Quote[] };

/**
 * For a result that is kept. Whoever uses it later has not seen its values bound, and needs these
 * marks to keep them off the records. They are positions, so that a long value is not stored twice.
 */
export function withQuotes<Kept extends object>(call: Call, kept: Kept): WithQuotes<Kept> {
  const quotes = quotesIn(call, kept);
  return quotes.size > 0 ? { ...kept, quotes: [...quotes.values()] } : kept;
}

/** Gives a kept result back as it was, and keeps the values that it quotes off this call's records. */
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
