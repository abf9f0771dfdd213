import { userFieldsOf } from '../../contracts/manifest/bind.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { hasSecrets } from '../../contracts/schema/sensitive.js';
import { shapeOf } from '../../contracts/schema/shape.js';
import { isObject } from '../../util/json.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { SHORTEST_SECRET, wholeSpellings } from '../../util/spellings.js';
import type { Host } from '../host.js';
import { exactMask } from './exact-mask.js';
import { type Mask, spellingsOf, WORD } from './secrets.js';

/** A line can come after its call has ended: from a timer, or through a child's pipe. */
const MOST_ENDED = 256;
/** Every line is searched for all of them, so large values are forgotten sooner. */
const MOST_ENDED_CHARACTERS = 512 * 1024;

const LONG_PIECES = /[^\s=:]{8,}/g;

/** What was bound for one user. The spellings are worked out only if something is logged. */
interface Bound {
  json: string;
  calls: number;
  spellings?: string[];
}

/**
 * Both are by the values' JSON, and for the whole process, since a print or a stray error cannot be
 * traced to one call. `ended` has the oldest first.
 */
const inFlight = new Map<string, Bound>();
const ended = new Map<string, Bound>();
let endedCharacters = 0;

/** The bound fields that come from the user zone, or that the schema marks as sensitive. */
export function privateFields(manifest: Manifest): string[] {
  const { bind = {}, input_schema } = manifest;
  const fromZone = userFieldsOf(manifest);
  const isMarked = (field: string) => shapeOf(input_schema).field(field).parts.some(hasSecrets);

  return Object.keys(bind).filter((field) => fromZone.includes(field) || isMarked(field));
}

function textsIn(value: unknown): string[] {
  if (Array.isArray(value) || isObject(value)) return Object.values(value).flatMap(textsIn);
  if (value === undefined || value === null || typeof value === 'boolean') return [];

  // Half of a surrogate pair would make the URL encoders throw.
  const text = Buffer.from(`${value}`).toString().trim();
  if (text.length < SHORTEST_SECRET) return [];

  // A skill may log the token of `Bearer TOKEN` or `key=TOKEN` alone.
  return [text, ...(text.match(LONG_PIECES) ?? []).filter((it) => !WORD.test(it))];
}

function spellingsIn(bound: Bound): string[] {
  const all = (text: string) => [...spellingsOf(text, true), ...wholeSpellings(text)];

  bound.spellings ??= [...new Set(textsIn(parseJson(bound.json)).flatMap(all))];
  return bound.spellings;
}

let mask: Mask | undefined;

/** Hides the private bound values of the calls in flight, and of those that ended last. */
export const maskBound: Mask = (text) => {
  mask ??= exactMask([...inFlight.values(), ...ended.values()].flatMap(spellingsIn));
  return mask(text);
};

function forgetOldest(): void {
  for (const json of ended.keys()) {
    const fits = ended.size <= MOST_ENDED && endedCharacters <= MOST_ENDED_CHARACTERS;
    if (fits || ended.size === 1) return;

    ended.delete(json);
    endedCharacters -= json.length;
  }
}

/** Returns the function to call when the work on these values has ended. */
function hold(values: unknown[]): () => void {
  const key = toJson(values);
  const known = inFlight.get(key) ?? ended.get(key);
  const bound = known ?? { json: key, calls: 0 };
  if (!known) mask = undefined;

  bound.calls++;
  if (ended.delete(key)) endedCharacters -= key.length;
  inFlight.set(key, bound);

  return () => {
    if (--bound.calls > 0) return;

    inFlight.delete(key);
    ended.set(key, bound);
    endedCharacters += key.length;
    forgetOldest();
  };
}

/** Wraps a host so that `maskBound` knows what its calls have in these fields. */
export const notingBound = (host: Host, fields: string[]): Host => ({
  ...host,

  run(run) {
    const { input } = run.request;
    const release = hold(isObject(input) ? fields.map((field) => input[field] ?? null) : []);
    return host.run(run).finally(release);
  },
});
