import { isObject } from '../../util/json.js';
import { hideSpans, MASK, type Span } from '../../util/mask.js';
import { isNumber } from '../../util/numbers.js';
import { SHORTEST_SECRET, wholeSpellings } from '../../util/spellings.js';

/** A shorter text, such as "admin", is hidden only where it stands as a whole word. */
const SHORTEST_INSIDE_WORDS = 8;
/** A service may quote one piece of a secret: the token after "Bearer", or a line of a private key. */
const LONG_PIECES = /\S{16,}/g;
/** Up to this many spellings, asking for each in turn is the quickest way to find that a text has none. */
const FEW = 32;
/** Thousands of secrets that start alike could stall a router. Past this, the rest of a text is hidden. */
const MOST_COMPARISONS = 20_000_000;
/** Of more secrets than this, the rest are looked for only as they are written. */
const MOST_SPELT_OUT = 1000;

const isWordCharacter = (character = '') => /[\p{L}\p{N}]/u.test(character);

/** A key such as `access_token` or `line2` is part of a value's form. Any other may be data. */
const isFieldName = (key: string) => key.length <= 24 && /^[a-z_-]*\d{0,2}[a-z_-]*$/i.test(key);

/** The texts and numbers in a value, at any depth. */
export function textsIn(value: unknown): string[] {
  if (Array.isArray(value)) return value.flatMap(textsIn);
  if (!isObject(value)) return typeof value === 'string' || isNumber(value) ? [`${value}`] : [];

  const keys = Object.keys(value).filter((key) => !isFieldName(key));
  return [...keys, ...textsIn(Object.values(value))];
}

/** Puts `***` in place of some texts, however they are spelt. It gives back as it is what has none. */
export class Mask {
  readonly secrets = new Set<string>();
  /** Secrets are spelt out only when a text is searched, which for many masks is never. */
  readonly #unspelt: string[] = [];
  readonly #pieces = new Set<string>();
  readonly #spellings = new Set<string>();
  readonly #byStart = new Map<string, string[]>();
  #comparisons = 0;

  constructor(secrets: Iterable<string>) {
    this.add(secrets);
  }

  add(secrets: Iterable<string>): void {
    for (const secret of secrets) {
      if (!this.secrets.has(secret)) this.#unspelt.push(secret);
      this.secrets.add(secret);
    }
  }

  text(text: string): string {
    this.#comparisons = 0;
    return this.#hideIn(text);
  }

  /** The parts of each text that it would hide. */
  spansIn(texts: string[]): Span[][] {
    const isSecret = (text: string) => text.length >= SHORTEST_SECRET && this.secrets.has(text);

    this.#comparisons = 0;
    return texts.map((text) => (isSecret(text) ? [[0, text.length]] : this.#spansIn(text)));
  }

  /** With `evenShort`, it also hides a member that is exactly a secret too short to look for in texts. */
  json<Value>(value: Value, { evenShort = false } = {}): Value {
    const hide = (it: unknown): unknown => {
      if (typeof it === 'string' || isNumber(it)) {
        const text = `${it}`;
        const isLongEnough = text.length >= (evenShort ? 1 : SHORTEST_SECRET);
        if (isLongEnough && this.secrets.has(text)) return MASK;
        return typeof it === 'string' ? this.#hideIn(it) : it;
      }
      if (Array.isArray(it)) {
        const items = it.map(hide);
        return items.every((item, at) => item === it[at]) ? it : items;
      }
      if (!isObject(it)) return it;

      const fields = Object.entries(it).map(
        ([key, field]) => [isFieldName(key) ? key : this.#hideIn(key), hide(field)] as const,
      );
      const isSame = fields.every(([key, field]) => Object.hasOwn(it, key) && field === it[key]);
      return isSame ? it : Object.fromEntries(fields);
    };

    this.#comparisons = 0;
    return hide(value) as Value;
  }

  #hideIn(text: string): string {
    return hideSpans(text, this.#spansIn(text));
  }

  #spellOut(secret: string): void {
    for (const piece of [secret.trim(), ...(secret.match(LONG_PIECES) ?? [])]) {
      if (piece.length < SHORTEST_SECRET || this.#pieces.has(piece)) continue;

      this.#pieces.add(piece);
      const spellings = this.#pieces.size <= MOST_SPELT_OUT ? wholeSpellings(piece) : [piece];

      for (const spelling of spellings) {
        if (this.#spellings.has(spelling)) continue;

        const start = spelling.slice(0, SHORTEST_SECRET);
        const alike = this.#byStart.get(start) ?? [];

        alike.push(spelling);
        this.#byStart.set(start, alike);
        this.#spellings.add(spelling);
      }
    }
  }

  /** A quick test that is never wrong when it says no. */
  #mayHoldSecret(text: string): boolean {
    if (this.#spellings.size > FEW || text.includes('…')) return true;

    for (const spelling of this.#spellings) if (text.includes(spelling)) return true;
    return false;
  }

  #spansIn(text: string): Span[] {
    if (this.#unspelt.length > 0)
      for (const secret of this.#unspelt.splice(0)) this.#spellOut(secret);
    if (!this.#mayHoldSecret(text)) return [];

    const spans: Span[] = [];

    for (let at = 0, done = 0; at <= text.length - SHORTEST_SECRET && done < text.length; at++) {
      const end = this.#endOfSecret(text, at);
      if (end <= Math.max(at, done)) continue;

      spans.push([at, end]);
      done = end;
    }
    return spans;
  }

  /** The end of the longest secret that starts here, or `at` if none does. */
  #endOfSecret(text: string, at: number): number {
    let end = at;

    for (const spelling of this.#byStart.get(text.slice(at, at + SHORTEST_SECRET)) ?? []) {
      let length = SHORTEST_SECRET;
      while (length < spelling.length && spelling[length] === text[at + length]) length++;

      this.#comparisons += length;
      if (this.#comparisons > MOST_COMPARISONS) return text.length;

      // A runner or a plan may have clipped the text in the middle of the secret.
      const isThere = length === spelling.length || text[at + length] === '…';
      const isInWord = isWordCharacter(text[at - 1]) || isWordCharacter(text[at + length]);
      if (isThere && (length >= SHORTEST_INSIDE_WORDS || !isInWord))
        end = Math.max(end, at + length);
    }
    return end;
  }
}
