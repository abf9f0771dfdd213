import type { Style, Styling } from '../../../contracts/manifest/endpoint.js';
import { isObject } from '../../../util/json.js';
import { toJson } from '../../../util/json-text.js';
import { Unsendable } from './unsendable.js';

/** Makes a text safe at its place in the request. */
export type Encode = (text: string) => string;

/** The name is not encoded yet, and the value is. */
export type Pair = [name: string, value: string];

const DELIMITERS: Partial<Record<Style, string>> = {
  spaceDelimited: ' ',
  pipeDelimited: '|',
  tabDelimited: '\t',
};

export const isAbsent = (value: unknown): value is null | undefined =>
  value === undefined || value === null;

export const textOf = (value: unknown): string =>
  typeof value === 'string' ? value : toJson(value);

const isComposite = (value: unknown): value is object => Array.isArray(value) || isObject(value);

const entriesOf = (value: object) => Object.entries(value).filter(([, it]) => !isAbsent(it));

/** An array's items, or an object's keys and values in turn. */
const itemsOf = (value: object): string[] =>
  entriesOf(value).flatMap(([key, it]) => (Array.isArray(value) ? textOf(it) : [key, textOf(it)]));

/** Refuses an item that the service would read as two. */
function joined(items: string[], delimiter: string): string {
  if (items.some((item) => item.includes(delimiter))) {
    const shown = toJson(decodeURIComponent(delimiter));
    throw new Unsendable(`items without ${shown}, which separates them in the request`);
  }
  return items.join(delimiter);
}

function delimiterOf(style: Style | undefined, encode: Encode): string {
  const delimiter = style && DELIMITERS[style];
  return delimiter ? encode(delimiter) : ',';
}

function deepPairs(name: string, value: unknown, encode: Encode): Pair[] {
  if (!isComposite(value)) return [[name, encode(textOf(value))]];

  return entriesOf(value).flatMap(([key, inner]) => {
    if (!/^[^[\]]+$/.test(key)) throw new Unsendable('keys that are not empty and have no [ or ]');
    return deepPairs(`${name}[${key}]`, inner, encode);
  });
}

/** Whether the keys of this value become the names of parameters. */
export const spreadsKeys = (value: unknown, { style = 'form', explode }: Styling): boolean =>
  isObject(value) && !['json', 'deepObject'].includes(style) && (explode ?? style === 'form');

/** A value in a query, a cookie or a form. */
export function pairsOf(name: string, value: unknown, styling: Styling, encode: Encode): Pair[] {
  const { style = 'form', explode = style === 'form' } = styling;

  if (isAbsent(value)) return [];
  if (style === 'json') return [[name, encode(toJson(value))]];
  if (style === 'deepObject' || !isComposite(value)) return deepPairs(name, value, encode);

  if (explode) {
    const isList = Array.isArray(value);
    return entriesOf(value).map(([key, it]) => [isList ? name : key, encode(textOf(it))]);
  }
  const items = itemsOf(value).map(encode);
  return items.length > 0 ? [[name, joined(items, delimiterOf(style, encode))]] : [];
}

/** A value in a path or a header. */
export function styledText(name: string, value: unknown, styling: Styling, encode: Encode): string {
  const { style, explode = false } = styling;

  if (style === 'json') return encode(toJson(value));
  if (style === 'segments') {
    return (Array.isArray(value) ? itemsOf(value) : textOf(value).split('/')).map(encode).join('/');
  }
  if (style === 'matrix') {
    const pairs = pairsOf(name, value, { explode }, encode);
    return pairs.map(([key, text]) => `;${encode(key)}${text && `=${text}`}`).join('');
  }

  const prefix = style === 'label' ? '.' : '';
  if (!isComposite(value)) return prefix + encode(textOf(value));

  const items =
    explode && isObject(value)
      ? entriesOf(value).map(([key, it]) => `${encode(key)}=${encode(textOf(it))}`)
      : itemsOf(value).map(encode);
  return prefix + joined(items, (explode && prefix) || delimiterOf(style, encode));
}
