// A three-way merge of a manifest: what the last import wrote (base), what the person has made of
// it (ours), and what the document gives now (theirs). It changes the person's file in place, so
// its comments and layout stay.

import {
  isMap,
  isNode,
  isScalar,
  isSeq,
  type Node,
  Pair,
  type Scalar,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';
import { isObject, isSameValue, type JsonObject, pathText } from '../../../util/json.js';
import { toJson } from '../../../util/json-text.js';
import { nodeOf } from './yaml.js';

export interface Versions<Value> {
  base: Value;
  ours: Value;
  theirs: Value;
}

export interface Change {
  /** Such as `input_schema.properties.limit`. */
  field: string;
  kind: 'added' | 'changed' | 'removed';
}

/** A field that both sides have changed. Either value is absent if that side has removed it. */
export interface Conflict {
  field: string;
  yours?: unknown;
  theirs?: unknown;
}

export interface Merged {
  changes: Change[];
  conflicts: Conflict[];
}

const isSame = (a: unknown, b: unknown) =>
  a === undefined || b === undefined ? a === b : isSameValue(a, b);

const member = (holder: JsonObject, key: string) =>
  Object.hasOwn(holder, key) ? holder[key] : undefined;

const isSet = (value: unknown): value is unknown[] =>
  Array.isArray(value) && value.every((it) => !isObject(it) && !Array.isArray(it));

const keyOf = ({ key }: Pair) => (isScalar(key) ? `${key.value}` : undefined);

function hasComment(node: unknown): boolean {
  let found = false;

  visit(isNode(node) ? node : null, {
    Node(_, { comment, commentBefore }) {
      if (comment || commentBefore) found = true;
    },
  });
  return found;
}

/** For lists such as `required`, `enum` and `tags`, in which each side may add and remove items. */
function mergeSet(list: YAMLSeq, { base, ours, theirs }: Versions<unknown[]>): void {
  const has = (values: unknown[], value: unknown) => values.some((it) => isSameValue(it, value));

  list.items = [
    ...list.items.filter((_, at) => has(theirs, ours[at]) || !has(base, ours[at])),
    ...theirs.filter((it) => !has(base, it) && !has(ours, it)).map(nodeOf),
  ];
}

/** Keeps the document's side of a conflict in the file, as a comment above the field. */
export function noteConflict(node: Node, { field, theirs }: Conflict): void {
  const note = ` CONFLICT: the document ${theirs === undefined ? `no longer has ${field}` : `now has ${field}: ${toJson(theirs)}`}`;
  node.commentBefore = [node.commentBefore, note.replace(/[\r\n\u0085\u2028\u2029]/g, ' ')]
    .filter(Boolean)
    .join('\n');
}

/** Puts a new field after the one that it follows in the document's version. */
function insert(map: YAMLMap, key: string, theirs: JsonObject): void {
  const keys = Object.keys(theirs);
  const earlier = keys.slice(0, keys.indexOf(key));
  const at = map.items.findLastIndex((it) => earlier.includes(keyOf(it) ?? ''));

  const value = nodeOf(theirs[key]);
  map.items.splice(at + 1, 0, new Pair(nodeOf(key), value));
  if (!isScalar(value)) map.flow = false;
}

function mergeField(
  map: YAMLMap,
  path: string[],
  holders: Versions<JsonObject>,
  merged: Merged,
): void {
  const key = path.at(-1) as string;
  const [base, ours, theirs] = [holders.base, holders.ours, holders.theirs].map((it) =>
    member(it, key),
  );
  if (isSame(base, theirs) || isSame(ours, theirs)) return;

  const pair = map.items.find((it) => keyOf(it) === key);
  const node = pair?.value;
  const field = pathText(path);

  if (isMap(node) && isObject(ours) && isObject(theirs)) {
    mergeMap(node, path, { base: isObject(base) ? base : {}, ours, theirs }, merged);
    return;
  }

  // A missing `required` is an empty one, but a missing `enum` allows every value.
  const missing = key === 'required' ? [] : undefined;
  const lists = { base: base ?? missing, ours, theirs: theirs ?? missing };
  const isEdited = !isSame(base, ours) || hasComment(theirs === undefined ? pair?.key : undefined);
  if (isSeq(node) && (isEdited || hasComment(node)) && Object.values(lists).every(isSet)) {
    mergeSet(node, lists as Versions<unknown[]>);
    merged.changes.push({ field, kind: 'changed' });
    return;
  }

  // A comment is an edit too, unless it can stay beside the new value.
  const losesComment = hasComment(node) && !(isScalar(node) && theirs !== undefined);
  if (isEdited || losesComment || (ours !== undefined && !pair)) {
    const conflict = { field, yours: ours, theirs };
    merged.conflicts.push(conflict);
    map.flow = false;
    noteConflict((pair?.key ?? map.items[0]?.key ?? map) as Node, conflict);
    return;
  }

  if (!pair) insert(map, key, holders.theirs);
  else if (theirs === undefined) map.items.splice(map.items.indexOf(pair), 1);
  else {
    const { comment, commentBefore } = node as Scalar;
    pair.value = Object.assign(nodeOf(theirs), { comment, commentBefore });
  }
  merged.changes.push({
    field,
    kind: theirs === undefined ? 'removed' : pair ? 'changed' : 'added',
  });
}

/** Takes the document's changes into `map`. Where both sides have changed a field, ours stays. */
export function mergeMap(
  map: YAMLMap,
  path: string[],
  versions: Versions<JsonObject>,
  merged: Merged,
): void {
  for (const key of new Set([versions.theirs, versions.base].flatMap(Object.keys))) {
    mergeField(map, [...path, key], versions, merged);
  }
}
