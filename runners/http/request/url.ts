import querystring from 'node:querystring';
import { SetupError } from '../../../contracts/errors.js';
import type { Endpoint } from '../../../contracts/manifest/endpoint.js';
import { urlPartsOf } from '../../../contracts/manifest/endpoint-templates.js';
import type { JsonObject } from '../../../util/json.js';
import { assignmentsOf, type Slot, slotOf, slotsIn } from './parameters.js';
import { isAbsent, styledText } from './styles.js';
import { forField, percentEncoded, Unsendable } from './unsendable.js';

/** Text that is sent as it is, or a place for a value. */
type Piece = string | Slot;

/** Stands for a slot while the URL is parsed. It is random, so that no variable can hold it. */
const MARK = `slot${crypto.randomUUID().replaceAll('-', '')}`;
const MARKED = new RegExp(`${MARK}(\\d+)x`);

/** The URL with a mark in place of each slot, so that it can be parsed before any input is known. */
export function markedUrl(endpoint: Endpoint): { text: string; slots: Slot[] } {
  const named = slotsIn(endpoint.path);
  const slots: Slot[] = [];

  const texts = urlPartsOf(endpoint).map((part) => {
    if (typeof part === 'string') return part;

    if ('parameter' in part) slots.push(...named.filter(({ name }) => name === part.parameter));
    else slots.push(slotOf(part.text, `{{ ${part.text} }}`));
    return `${MARK}${slots.length - 1}x`;
  });
  return { text: texts.join(''), slots };
}

const isSlot = (piece: Piece) => typeof piece !== 'string';

function textFor(slot: Slot, input: JsonObject): string {
  const value = slot.valueFor(input);
  if (isAbsent(value)) throw new Unsendable('a value, since it goes in the URL', 'missing');

  return styledText(slot.name, value, slot, percentEncoded);
}

const filled = (pieces: Piece[], input: JsonObject) =>
  pieces.map((it) => (isSlot(it) ? forField(it.field, () => textFor(it, input)) : it));

/** Servers drop an empty segment and resolve `.` and `..`, also if encoded or followed by `;`. */
const movesPath = (segment: string) => /^(\.|%2e){0,2}$|^(\.|%2e){1,2};/i.test(segment);

function segmentFor(pieces: Piece[], input: JsonObject): string {
  const texts = filled(pieces, input);
  const segment = texts.join('');

  const moves = segment.split('/').some(movesPath);
  const culprit = pieces.find((it, at): it is Slot => isSlot(it) && (moves || texts[at] === ''));
  if (!culprit) return segment;

  return forField(culprit.field, () => {
    throw new Unsendable('a value that makes no part of the URL\'s path empty, "." or ".."');
  });
}

/**
 * Makes the function that gives a call's path and query. `url` is the parsed `markedUrl`, and `query`
 * has the parameters to add to its own.
 */
export function pathMaker(url: URL, slots: Slot[], query: Slot[]): (input: JsonObject) => string {
  const piecesOf = (text: string): Piece[] =>
    text.split(MARKED).flatMap((it, at) => (at % 2 ? slots[Number(it)] : it) || []);

  const segments = url.pathname.split('/').map(piecesOf);
  const written = url.search ? url.search.slice(1).split('&').map(piecesOf) : [];

  if ([...segments, ...written].flat().filter(isSlot).length < slots.length) {
    throw new SetupError('endpoint.url: a placeholder can stand only in the path or the query');
  }

  // `?limit={{input.limit}}` is a parameter like those of `query`, and is left out if it has no value.
  const fixed: Piece[][] = [];
  const parameters: Slot[] = [];

  for (const pieces of written) {
    const [name, slot, more] = pieces;

    if (typeof name === 'string' && /^[^=]+=$/.test(name) && slot && isSlot(slot) && !more) {
      parameters.push({ ...slot, name: querystring.unescape(name.slice(0, -1)) });
    } else fixed.push(pieces);
  }
  parameters.push(...query);
  const others = [...url.searchParams.keys()];

  return (input) => {
    const path = segments.map((pieces) => segmentFor(pieces, input)).join('/');
    const assignments = [
      ...fixed.map((pieces) => filled(pieces, input).join('')),
      ...assignmentsOf(parameters, input, { others }),
    ];
    return assignments.length > 0 ? `${path}?${assignments.join('&')}` : path;
  };
}
