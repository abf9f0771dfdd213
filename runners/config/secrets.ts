import querystring from 'node:querystring';
import { isObject } from '../../util/json.js';
import { MASK } from '../../util/mask.js';
import { SHORTEST_SECRET } from '../../util/spellings.js';

/**
 * Long parts of a secret are masked too. A variable may hold a URL or `Bearer <token>`, and a
 * service may echo just one part.
 */
const LONG_PARTS = /[\w~-]{8,}/g;
export const WORD = /^[A-Z]?[a-z]{1,15}$/;

export type Mask = (text: string) => string;

/** The lines of a key, and the password in a URL. */
function partsOf(secret: string): string[] {
  const password = /:\/\/[^:/@]*:(.+)@/.exec(secret)?.[1] ?? '';
  const parts = [...secret.split(/\s*\n\s*/), password, querystring.unescape(password)];

  return parts.filter((part) => part.length >= SHORTEST_SECRET);
}

/** What is left of a long number that has passed through a JavaScript number. */
const roundedFormOf = (secret: string) =>
  /^[1-9]\d{15,300}$/.test(secret) ? [`${Number(secret)}`] : [];

export const spellingsOf = (secret: string, keepWords = false) => [
  secret,
  encodeURI(secret),
  encodeURIComponent(secret),
  querystring.unescape(secret),
  JSON.stringify(secret).slice(1, -1),
  ...(secret.match(LONG_PARTS) ?? []).filter((part) => !(keepWords && WORD.test(part))),
  ...partsOf(secret),
  ...roundedFormOf(secret),
];

/**
 * Builds a function that hides these values in a service's text. Mask before clipping, or half of a
 * secret may remain. Set `keepWords` if the values may be plain settings, so that ordinary words in
 * a path or host name stay visible.
 */
export function maskOf(secrets: string[], { keepWords = false } = {}): Mask {
  const patterns = secrets
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => spellingsOf(secret, keepWords))
    .sort((a, b) => b.length - a.length)
    .map((spelling) => spelling.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  if (patterns.length === 0) return (text) => text;

  const anySecret = new RegExp(patterns.join('|'), 'gi');
  return (text) => text.replace(anySecret, MASK);
}

/** Masks the start of a secret at the end of a text that was already clipped. */
export function maskCutEnd(text: string, secrets: string[]): string {
  const uncut = text.replace(/…$/, '');
  let longest = 0;

  for (const secret of secrets.flatMap((it) => spellingsOf(it))) {
    for (
      let length = Math.max(SHORTEST_SECRET, longest + 1);
      length <= Math.min(secret.length, uncut.length);
      length++
    ) {
      if (uncut.endsWith(secret.slice(0, length))) longest = length;
    }
  }
  return longest > 0 ? uncut.slice(0, -longest) + MASK : text;
}

export function maskJson(value: unknown, mask: Mask): unknown {
  if (Array.isArray(value)) return value.map((item) => maskJson(item, mask));

  if (isObject(value)) {
    const entries = Object.entries(value).map(([key, it]) => [mask(key), maskJson(it, mask)]);
    return Object.fromEntries(entries);
  }

  const masked = mask(`${value}`);
  return masked === `${value}` ? value : masked;
}
