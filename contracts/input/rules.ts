import { type Static, Type } from '@sinclair/typebox';
import { DAY_MS, dayOf, isRealDay } from '../../util/days.js';
import { isObject, type JsonObject, pathText } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';
import { compareNumbers, isNumber } from '../../util/numbers.js';
import { firstCharacters } from '../../util/text.js';
import type { Warning } from '../answer.js';
import { areEqual } from '../cel/compare.js';
import { Closed, ExactNumber, Label } from '../fields.js';
import { choices } from '../schema/expectation.js';
import type { Problem } from '../schema/problems.js';
import type { InputDescription } from './contract.js';
import { withDecimals } from './decimals.js';
import { guardView } from './guard-view.js';

const Days = Type.Integer({ minimum: 0, maximum: 100_000 });

export const InputRule = Type.Partial(
  Closed({
    truncate: Type.Integer({ minimum: 1 }),
    cap: ExactNumber,
    date_window: Type.Partial(Closed({ past_days: Days, future_days: Days })),
    allow: Type.Array(Type.Union([Type.String(), ExactNumber]), { minItems: 1 }),
    allow_domains: Type.Array(Label, { minItems: 1 }),
  }),
);
export type InputRule = Static<typeof InputRule>;
export type InputRules = Record<string, InputRule>;

const ISO_TIME = /^(\d{4}-\d\d-\d\d)([T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:?\d\d)?)?$/i;

type Visit = (holder: JsonObject, key: string, path: (string | number)[]) => void;

/** Visits the field at a dotted path, in every item of the lists on the way. */
function eachField(value: unknown, steps: string[], visit: Visit, path: (string | number)[] = []) {
  const [step = '', ...rest] = steps;

  if (Array.isArray(value)) {
    value.forEach((item, index) => {
      eachField(item, steps, visit, [...path, index]);
    });
  } else if (isObject(value) && Object.hasOwn(value, step) && value[step] !== null) {
    if (rest.length > 0) eachField(value[step], rest, visit, [...path, step]);
    else visit(value, step, [...path, step]);
  }
}

/** Gives a copy with long texts and lists cut, or the input itself if there are none. */
export function truncated(input: unknown, rules: InputRules) {
  const warnings: Warning[] = [];
  let value = input;

  for (const [field, { truncate }] of Object.entries(rules)) {
    if (truncate === undefined) continue;

    const cut = (whole: string | unknown[]) =>
      typeof whole === 'string' ? firstCharacters(whole, truncate) : whole.slice(0, truncate);
    const eachTooLong = (
      visit: (holder: JsonObject, key: string, whole: string | unknown[]) => void,
    ) =>
      eachField(value, field.split('.'), (holder, key) => {
        const whole = holder[key];
        const hasLength = typeof whole === 'string' || Array.isArray(whole);
        if (hasLength && cut(whole).length < whole.length) visit(holder, key, whole);
      });

    let unit: string | undefined;
    eachTooLong((_holder, _key, whole) => {
      unit = typeof whole === 'string' ? 'characters' : 'items';
    });
    if (!unit) continue;

    if (value === input) value = jsonCopy(input);
    eachTooLong((holder, key, whole) => {
      holder[key] = cut(whole);
    });
    const message = `${field} was cut to its first ${truncate} ${unit}.`;
    warnings.push({ code: 'INPUT_TRUNCATED', message });
  }
  return { value, warnings };
}

/** Whole days in UTC, so that "today" is always inside the window. */
function outsideWindow(value: unknown, window: NonNullable<InputRule['date_window']>, now: number) {
  const first = window.past_days === undefined ? undefined : dayOf(now - window.past_days * DAY_MS);
  const last =
    window.future_days === undefined ? undefined : dayOf(now + window.future_days * DAY_MS);

  const date = typeof value === 'string' && ISO_TIME.exec(value)?.[1];
  const isIso = date && isRealDay(date);
  const time = isIso ? Date.parse(value.replace(/([T ][\d:.]+)$/i, '$1Z')) : Number.NaN;
  if (!Number.isNaN(time) && dayOf(time) >= (first ?? '') && dayOf(time) <= (last ?? 'z')) return;

  return ['a date', first && `from ${first}`, last && `up to ${last}`].filter(Boolean).join(' ');
}

/** One plain address or URL. Anything that could be read as two recipients has no domain. */
function domainOf(value: unknown): string | undefined {
  if (typeof value !== 'string') return undefined;
  if (/^https?:\/\/[^\s\\]+$/i.test(value)) return URL.parse(value)?.hostname;

  return /^[^\s@,;:<>()"\\/%!]+@([\p{L}\d.-]+)$/u.exec(value)?.[1]?.toLowerCase();
}

function outsideDomains(value: unknown, allowed: string[]) {
  const domain = domainOf(value) ?? '';
  const matches = (pattern: string) =>
    pattern.startsWith('*.') ? domain.endsWith(pattern.slice(1)) : domain === pattern;

  if (allowed.some((pattern) => matches(pattern.toLowerCase()))) return;
  return `one address at ${allowed.join(' or ')}`;
}

function unmet(value: unknown, rule: InputRule, now: number): string | undefined {
  if (rule.cap !== undefined && !(isNumber(value) && compareNumbers(value, rule.cap) <= 0)) {
    return `a number of at most ${rule.cap}`;
  }
  if (rule.allow && !rule.allow.some((allowed) => areEqual(allowed, value)))
    return choices(rule.allow);

  return (
    (rule.date_window && outsideWindow(value, rule.date_window, now)) ||
    (rule.allow_domains && outsideDomains(value, rule.allow_domains))
  );
}

/** The fields that break a rule when this skill gets the input. On a list, a rule holds for each item. */
export function brokenRules(skill: InputDescription, input: unknown, rules: InputRules): Problem[] {
  const fields = Object.keys(rules).map((field) => field.split('.'));
  const { completed, doubts: problems } = guardView(skill, withDecimals(skill, input), fields);
  const now = Date.now();

  for (const [field, rule] of Object.entries(rules)) {
    eachField(completed, field.split('.'), (holder, key, path) => {
      const value = holder[key];

      (Array.isArray(value) ? value : [value]).forEach((item, index) => {
        const expected = unmet(item, rule, now);
        if (!expected) return;

        const at = Array.isArray(value) ? [...path, index] : path;
        problems.push({ field: pathText(at), kind: 'out_of_range', expected });
      });
    });
  }
  return problems;
}
