// Reads a document's schemas one at a time, in whichever dialect they are written. What it cannot
// read, it leaves out, so the result never refuses a value that the service would take.

import { messageOf } from '../../../contracts/errors.js';
import { listIn, pointerSteps, type Schema } from '../../../contracts/schema/walk.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import type { ApiDocument } from '../document/document.js';
import { isTrue, objectIn, textIn, textsIn } from '../document/values.js';
import { keywordsOf } from './keywords.js';
import { sentences } from './text.js';

/** One schema, with its `$ref` and `allOf` merged into it. The schemas inside it are still unread. */
export interface SchemaNode {
  /** What the document calls it. */
  name?: string;
  /** Those that hold no schema, as JSON Schema 2020-12 spells them. */
  keywords: Schema;
  properties: Map<string, unknown>;
  required: string[];
  /** A schema, or `false` if the object takes no other field. */
  additionalProperties?: unknown;
  items?: unknown;
  /** The branches of its `oneOf` or `anyOf`. */
  branches: unknown[];
  isNullable: boolean;
  /** Why a part of it could not be read. */
  faults: string[];
}

/** Stands for `true`, and for whatever else is written in place of a schema. */
const ANY = {};

const nameIn = (reference: string) =>
  pointerSteps(reference)
    .at(-1)
    ?.replace(/\.(json|ya?ml)$/i, '') ?? reference;

export class SchemaReader {
  readonly #nodes = new WeakMap<object, SchemaNode>();

  constructor(private readonly document: ApiDocument) {}

  /** Gives the same node for the same schema, however it is reached. */
  read(written: unknown): SchemaNode {
    const schema: JsonObject = isObject(written) ? written : ANY;
    const target = Object.keys(schema).length === 1 ? this.#target(schema, []) : undefined;

    const node = this.#nodes.get(target ?? schema) ?? this.#merged(schema);
    this.#nodes.set(target ?? schema, node);
    return node;
  }

  /** A schema that reads as the given node, so that a changed node can stand inside another. */
  schemaFor(node: SchemaNode): object {
    const schema = {};
    this.#nodes.set(schema, node);
    return schema;
  }

  #target({ $ref }: JsonObject, faults: string[]): JsonObject | undefined {
    try {
      return typeof $ref === 'string' ? this.document.follow($ref) : undefined;
    } catch (error) {
      faults.push(messageOf(error));
      return undefined;
    }
  }

  /** A schema and all that it takes in, each once. A part comes after those that it refines. */
  #partsOf(schema: JsonObject, faults: string[], seen = new Set<object>()): JsonObject[] {
    if (seen.has(schema)) return [];
    seen.add(schema);

    const inner = [this.#target(schema, faults), ...listIn(schema.allOf)].filter(isObject);
    return [...inner.flatMap((it) => this.#partsOf(it, faults, seen)), schema];
  }

  #merged(schema: JsonObject): SchemaNode {
    const faults: string[] = [];
    const parts = this.#partsOf(schema, faults);
    const all: JsonObject = Object.assign({}, ...parts);

    // A subtype takes in its parent, whose union leads back to the subtype.
    const union = listIn(all.oneOf ?? all.anyOf);
    const isSubtype = union.some((it) => parts.includes(this.#target(objectIn(it), []) ?? {}));
    const branches = isSubtype ? [] : union;

    const keywords = keywordsOf(all);
    const kinds = branches.length > 0 && describeDiscriminator(objectIn(all.discriminator));
    if (kinds) keywords.description = sentences(keywords.description, kinds);

    // With any of these, a value has more fields than `properties` names.
    const isExtended = all.discriminator || all.patternProperties || union.length > 0 || faults[0];
    const reference = parts.findLast((it) => typeof it.$ref === 'string')?.$ref;

    return {
      name: typeof reference === 'string' ? nameIn(reference) : undefined,
      keywords,
      properties: propertiesIn(parts),
      required: [...new Set(parts.flatMap((it) => textsIn(listIn(it.required))))],
      additionalProperties: isExtended ? undefined : all.additionalProperties,
      items: isObject(all.items) && !all.prefixItems ? all.items : undefined,
      branches,
      isNullable: parts.some((it) => isTrue(it.nullable) || isTrue(it['x-nullable'])),
      faults,
    };
  }
}

function propertiesIn(parts: JsonObject[]): Map<string, unknown> {
  const properties = new Map<string, unknown>();

  for (const [name, schema] of parts.flatMap((it) => Object.entries(objectIn(it.properties)))) {
    const earlier = properties.get(name);
    if (name !== '__proto__') properties.set(name, earlier ? { allOf: [earlier, schema] } : schema);
  }
  return properties;
}

/** A mapping need not be complete, so it is told to the model and not enforced. */
function describeDiscriminator({ propertyName, mapping }: JsonObject): string | undefined {
  const [field, values] = [textIn(propertyName), Object.keys(objectIn(mapping))];
  return field && values.length > 0 ? `Its ${field} is one of: ${values.join(', ')}.` : undefined;
}
