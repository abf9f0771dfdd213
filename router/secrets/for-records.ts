import { ancestryOf, type Call, type History } from '../pipeline/call.js';
import { textsIn } from './mask.js';
import { Secrets, type SecretTexts, secretsOf, withSecrets } from './secrets.js';

/** What the calls below an agent's call have bound or marked as sensitive so far, by the history of the agent's call. */
const boundBelow = new WeakMap<History, Secrets>();

const rootOf = (call: Call) => (ancestryOf(call)[0] ?? call).history;

/** A step or a nested call may return what it has bound, and its caller may pass that on. */
export function noteForRecords(call: Call, values: Iterable<string>): void {
  const root = rootOf(call);
  const known = boundBelow.get(root)?.values ?? new Set<string>();
  const all = new Set([...known, ...values]);

  if (all.size > known.size) boundBelow.set(root, new Secrets({ values: [...all], sensitive: [] }));
}

/** A copy of an agent's call that also has the secrets of the calls below it. */
export const withSecretsBelow = (call: Call): Call =>
  call.parent ? call : withSecrets(call, boundBelow.get(call.history)?.texts);

const masksOf = (call: Call) =>
  [secretsOf(call), boundBelow.get(rootOf(call))].flatMap((it) => it?.all ?? []);

/** A value of a call as events and the audit record may hold it, since these are not encrypted. */
export const withoutUserValues = <Value>(call: Call, value: Value): Value =>
  masksOf(call).reduce((it, mask) => mask.json(it), value);

/** Where a result holds a value of the user zone: in which of its `textsIn`, and from where to where. */
type Quote = [text: number, start: number, end: number];

function quotesIn(call: Call, value: unknown): Map<string, Quote> {
  const masks = masksOf(call);
  const quotes = new Map<string, Quote>();

  for (const [at, text] of masks.length > 0 ? textsIn(value).entries() : []) {
    for (const [start, end] of masks.flatMap((mask) => mask.spansIn(text)))
      quotes.set(text.slice(start, end), [at, start, end]);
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
