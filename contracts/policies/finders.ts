import type { Span } from '../../util/mask.js';
import { compileSearch } from '../schema/patterns/pattern.js';
import type { MaskRule } from './policy.js';

/** Finds the parts of a text that a mask hides. They may overlap. */
export type Finder = (text: string) => Iterable<Span>;

// These expressions take linear time: each repeat has a bound, or cannot start again inside its own match.

/** A character as JSON text or a URL escapes it. Its letters and digits are no part of the word after it. */
const ESCAPE = String.raw`\\[nrt]|\\u[\dA-Fa-f]{4}|%[\dA-F]{2}`;

/** It starts from the `@`, also as a URL spells it, and looks back for the name. */
const ADDRESS =
  /(?:@|%40)(?<=([\p{L}\p{N}_][\p{L}\p{M}\p{N}._%+'-]{0,63})(?:@|%40))(?=((?:[\p{L}\p{M}\p{N}-]{1,63}\.){1,8}\p{L}[\p{L}\p{M}\p{N}-]{1,62}))/gu;

/** As in `tool@1.2.0-rc.next` and `logo@2x.png`. */
const VERSION_OR_SCALE = /^\d+(\.\d+\.\d|x\.(png|jpe?g|gif|webp|avif|svg)$)/;

/** What follows the host in `git@example.com:shop/app.git`, which is no address. */
const REPOSITORY = /^[:/][\w~]/;

const ESCAPED = /^(?:[nrt]|u[\dA-Fa-f]{4})(?=.)/;

function* addresses(text: string): Iterable<Span> {
  for (const { 0: sign, 1: name = '', 2: domain = '', index } of text.matchAll(ADDRESS)) {
    const start = index - name.length;
    // Without its letter, an escape would leave JSON text that cannot be parsed.
    const escaped = text[start - 1] === '\\' ? (ESCAPED.exec(name)?.[0].length ?? 0) : 0;

    const end = index + sign.length + domain.length;
    const isRemote = name === 'git' && REPOSITORY.test(text.slice(end, end + 2));

    if (!isRemote && !VERSION_OR_SCALE.test(domain)) yield [start + escaped, end];
  }
}

const GAP = '[ \u00a0\u2009\u202f\u2011\u2013-]';

/** Digits in one run or in a card's groups, that are no part of a word or of a fraction. */
const CARD_SHAPES = [
  String.raw`\d{14,16}|\d{4}${GAP}\d{6}${GAP}\d{4,5}|\d{4}(?:${GAP}\d{4}){3}`,
  String.raw`\d{4}(?:${GAP}\d{4}){3}${GAP}\d{3}`,
].map(
  (shape) =>
    new RegExp(String.raw`(?<=^|[^A-Za-z\d]|${ESCAPE})(?<!\d\.)(?=(${shape})(?![A-Za-z\d]))`, 'g'),
);

/** The first digits and the lengths that the card networks use. Times and most ids have neither. */
const ISSUED =
  /^(?:(?:4\d|6[0245])\d{14}(?:\d{3})?|(?:5[1-5]|2[2-7]|35)\d{14}|3[47]\d{13}|3[0689]\d{12}(?:\d{2})?)$/;

function passesLuhn(digits: string): boolean {
  const sum = [...digits].reverse().reduce((total, digit, at) => {
    const value = Number(digit) * (at % 2 === 0 ? 1 : 2);
    return total + (value > 9 ? value - 9 : value);
  }, 0);
  return sum % 10 === 0;
}

function* cards(text: string): Iterable<Span> {
  for (const shape of CARD_SHAPES) {
    for (const { 1: written = '', index } of text.matchAll(shape)) {
      const digits = written.replace(/\D/g, '');
      if (ISSUED.test(digits) && passesLuhn(digits)) yield [index, index + written.length];
    }
  }
}

const TOKENS = {
  anthropicOrOpenAi: /sk-(?:(?:ant|proj|svcacct|admin)-[\w-]{20,}|[A-Za-z\d]{32,})/,
  aws: /(?:AKIA|ASIA)[A-Z\d]{16}\b/,
  github: /gh[pousr]_[A-Za-z\d]{36,}|github_pat_\w{22,}/,
  gitlab: /glpat-[\w.-]{20,}/,
  google: /AIza[\w-]{35}|ya29\.[\w.-]{20,}/,
  huggingFace: /hf_[A-Za-z]{34,}/,
  jwt: /eyJ[\w-]{8,}(?:\.[\w-]*){2}(?:(?:\.[\w-]+){2})?/,
  natsSeed: /S[UAO][A-Z2-7]{56}\b/,
  npm: /npm_[A-Za-z\d]{36,}/,
  pypi: /pypi-AgE[\w-]{50,}/,
  sendGrid: /SG\.[\w-]{22}\.[\w-]{43}/,
  slack: /(?:xox[abeprs]|xapp)-[A-Za-z\d-]{10,}/,
  stripe: /[sr]k_(?:live|test)_[A-Za-z\d]{16,}|whsec_[A-Za-z\d]{24,}/,
  // Without a digit or a capital it is prose, as in "bearer token-based-authentication".
  bearer: /(?<=(?:[Bb]earer|BEARER)(?: |%20))(?=[\w.~+/-]{0,200}[A-Z\d])[\w.~+/-]{20,}=*/,
};

const ANY_TOKEN = Object.values(TOKENS).map(({ source }) => source);
const TOKEN = new RegExp(String.raw`(?<=^|[^\w-]|${ESCAPE})(?:${ANY_TOKEN.join('|')})`, 'g');

/** A block that has been cut short is hidden up to the end of the text. */
const PRIVATE_KEY =
  /-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY(?: BLOCK)?-----.*?(?:-----END [A-Z\d ]{1,50}-----|$)/gs;

function* keys(text: string): Iterable<Span> {
  for (const pattern of [TOKEN, PRIVATE_KEY])
    for (const { 0: key, index } of text.matchAll(pattern)) yield [index, index + key.length];
}

const BUILT_IN = { email: addresses, card: cards, key: keys };

/** Throws for a pattern that cannot be searched for in linear time. */
export const finderOf = (rule: MaskRule): Finder =>
  typeof rule === 'string' ? BUILT_IN[rule] : compileSearch(rule.pattern);
