import { sha256 } from '../../../util/json.js';
import type { Operation } from '../document/operations.js';

const LONGEST_NAME = 80;
const MOST_PREFIX_WORDS = 3;

/** Words of a title that say nothing about which API it is. */
const FILLER =
  /^(apis?|rest|restful|http|web|open|openapi|swagger|oas|spec|specification|reference|documentation|docs|official|the|v?\d+)$/;

/** `getHTTPStatus`, `get-http-status` and `Get HTTP status` all have the same three. */
export const wordsIn = (text: string): string[] =>
  text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/([a-z\d])([A-Z])|([A-Z]{2})([A-Z](?!s\b|s[A-Z_])[a-z])/g, '$1$3 $2$4')
    .toLowerCase()
    .match(/[a-z\d]+/g) ?? [];

/** For the name of an environment variable. */
export const capitals = (text: string): string => wordsIn(text).join('_').toUpperCase();

/** A short name for an API, such as `github` for "GitHub v3 REST API". */
export function prefixFrom(title = ''): string {
  const words = wordsIn(title.replace(/\(.*?\)|['’]s\b|\+ .*/g, '').toLowerCase()).filter(
    (it) => !FILLER.test(it),
  );
  const prefix = words.slice(0, MOST_PREFIX_WORDS).join('_').slice(0, 32);
  return prefix.replace(/^(?=\d)/, 'api_') || 'api';
}

/** `GET /pets/{id}` gives "get pets by id". */
const routeWords = ({ route }: Operation) => wordsIn(route.replaceAll('{', ' by '));

export function wordsOfOperation(operation: Operation): string[] {
  const words = wordsIn(operation.id ?? '');
  return /^[a-z]/.test(words[0] ?? '') ? words : routeWords(operation);
}

const spelt = (words: string[]) => words.join('_').slice(0, LONGEST_NAME).replace(/_$/, '');

/** From the most readable to the one that is surely unique. */
const SPELLINGS: ((operation: Operation) => string)[] = [
  (it) => spelt(wordsOfOperation(it)),
  (it) => spelt(routeWords(it)),
  (it) => `${spelt(routeWords(it))}_${sha256(it.route).slice(0, 8)}`,
];

/**
 * Names operations. If several would get the same name, none of them does, so the names do not
 * depend on the document's order.
 */
export function namesOf(prefix: string, operations: Operation[], taken: Iterable<string>) {
  const names = new Map<Operation, string>();
  const used = new Set(taken);

  for (const spell of SPELLINGS) {
    const wanting = new Map<string, Operation[]>();

    for (const operation of operations.filter((it) => !names.has(it))) {
      const name = `${prefix}.${spell(operation)}`;
      wanting.set(name, [...(wanting.get(name) ?? []), operation]);
    }
    for (const [name, [operation, rival]] of wanting) {
      if (!operation || rival || used.has(name)) continue;
      names.set(operation, name);
      used.add(name);
    }
  }
  return names;
}
