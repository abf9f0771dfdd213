import { isObject, type JsonObject } from '../../util/json.js';
import { hideSpans, MASK, type Span } from '../../util/mask.js';
import { isNumber } from '../../util/numbers.js';
import { base64In, withBase64Replaced } from '../manifest/mcp.js';
import type { Finder } from './finders.js';

/** Whether a mask may have replaced a whole value in it, such as an address or an id. */
export const holdsHidden = (value: unknown): boolean =>
  value === MASK ||
  ((Array.isArray(value) || isObject(value)) && Object.values(value).some(holdsHidden));

/** One search is linear, but a pattern such as `a*b|a` makes each of many searches read to the end. */
const LONGEST_MASKING_MS = 2000;

export interface Search {
  readonly policy: string;
  readonly find: Finder;
}

export class TooSlowToMask extends Error {
  constructor(readonly policy: string) {
    super(`The mask of the policy ${policy} takes too long.`);
  }
}

/** Masks the values of one answer or record. It gives copies, and throws `TooSlowToMask`. */
export class Masking {
  /** The policies that have hidden something. */
  readonly acted = new Set<string>();
  readonly #deadline = performance.now() + LONGEST_MASKING_MS;

  constructor(private readonly searches: readonly Search[]) {}

  /** Every search sees the text whole, so one cannot spoil what another would have found. */
  text(text: string): string {
    const spans: Span[] = [];

    for (const { policy, find } of this.searches) {
      for (const span of find(text)) {
        if (performance.now() > this.#deadline) throw new TooSlowToMask(policy);
        if (span[0] === span[1]) continue;

        spans.push(span);
        this.acted.add(policy);
      }
    }
    return hideSpans(text, spans);
  }

  value(value: unknown): unknown {
    if (typeof value === 'string') return this.text(value);
    if (isNumber(value)) return this.text(`${value}`) === `${value}` ? value : MASK;
    if (Array.isArray(value)) return value.map((item) => this.value(item));
    if (!isObject(value)) return value;

    // A chance match in an image's base64 would only corrupt it.
    const base64 = base64In(value);
    return base64 === undefined
      ? this.fields(value)
      : withBase64Replaced(this.fields(withBase64Replaced(value, '')), base64);
  }

  /** A key that is masked gets a number if its new name is taken, so that no entry is lost. */
  fields(object: JsonObject): JsonObject {
    const taken = new Set(Object.keys(object));
    let count = 1;

    const entries = Object.entries(object).map(([key, value]) => {
      const masked = this.text(key);
      let name = masked;

      while (name !== key && taken.has(name)) name = `${masked} ${++count}`;
      taken.add(name);
      return [name, this.value(value)];
    });
    return Object.fromEntries(entries);
  }
}
