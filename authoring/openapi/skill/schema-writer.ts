// Writes one self-contained JSON Schema from a document's graph of schemas. In a large API nearly
// every schema leads to every other, so the result is cut to a depth that fits its budget. Below
// that depth an object takes any fields.

import type { Schema } from '../../../contracts/schema/walk.js';
import { isObject, jsonSize } from '../../../util/json.js';
import type { SchemaNode, SchemaReader } from './schema-reader.js';
import { shortened } from './text.js';
import { unionOf, withBranches } from './unions.js';

export type Side = 'input' | 'output';

/** A model reads the input's schema on every turn. */
const BUDGET_BYTES = { input: 16 * 1024, output: 8 * 1024 };
/** Past this, even the fields at the top lose their descriptions. */
const MOST_BYTES = 96 * 1024;
const MOST_LEVELS = 8;
const DESCRIPTION_LENGTH = { input: 500, output: 160 };
const MOST_CHOICES_WHEN_CUT = 50;

/** Bounds tell a model nothing about an answer, and services stray from them. */
const OUTPUT_KEYWORDS = ['type', 'description', 'format', 'enum'];

interface Detail {
  /** How many levels of fields are declared. */
  levels: number;
  /** How many levels of fields have their descriptions. */
  described: number;
}

/** The root's level is 0 and that of its fields 1. Items and branches are on their holder's level. */
interface Place {
  level: number;
  uses: number;
  name: string;
}

class Writer {
  readonly faults = new Set<string>();
  isCut = false;
  readonly #places = new Map<SchemaNode, Place>();
  readonly #definitions = new Map<string, Schema>();
  readonly #names = new Map<SchemaNode, string>();

  constructor(
    private readonly reader: SchemaReader,
    private readonly side: Side,
    private readonly detail: Detail,
  ) {}

  write(root: SchemaNode): Schema {
    this.#survey(root);
    const schema = this.#inPlace(root, 0);
    const $defs = Object.fromEntries(this.#definitions);
    return this.#definitions.size > 0 ? { ...schema, $defs } : schema;
  }

  /** A request has no `readOnly` field, and a response no `writeOnly` one. */
  #fieldsOf({ properties }: SchemaNode): [string, SchemaNode][] {
    const absent = this.side === 'input' ? 'readOnly' : 'writeOnly';
    return [...properties]
      .map(([name, it]): [string, SchemaNode] => [name, this.reader.read(it)])
      .filter(([, node]) => !node.keywords[absent]);
  }

  /** The schemas inside it that are on its own level. */
  #partsOf({ items, branches }: SchemaNode): SchemaNode[] {
    return [items, ...branches].filter(isObject).map((it) => this.reader.read(it));
  }

  /** Finds the first level on which each schema is met, and how often it is. */
  #survey(root: SchemaNode): void {
    let next: [string, SchemaNode][] = [['root', root]];

    const meet = (name: string, node: SchemaNode, level: number) => {
      const place = this.#places.get(node) ?? { level, uses: 0, name: node.name ?? name };
      this.#places.set(node, place);
      if (++place.uses > 1) return;

      for (const part of this.#partsOf(node)) meet(name, part, level);
      if (level === this.detail.levels) return;

      next.push(...this.#fieldsOf(node));
      if (isObject(node.additionalProperties))
        next.push([name, this.reader.read(node.additionalProperties)]);
    };

    for (let level = 0; next.length > 0; level++) {
      const current = next;
      next = [];
      for (const [name, node] of current) meet(name, node, level);
    }
  }

  /** A schema that is met more than once goes in `$defs`, unless it is small. That ends every cycle. */
  #schemaOf(node: SchemaNode): Schema {
    const { level, uses, name } = this.#places.get(node) as Place;
    if (uses === 1 || this.#isSmall(node, level)) return this.#inPlace(node, level);

    if (!this.#names.has(node)) {
      const key = this.#freeName(name);
      this.#names.set(node, key);
      this.#definitions.set(key, {});
      this.#definitions.set(key, this.#inPlace(node, level));
    }
    return { $ref: `#/$defs/${this.#names.get(node)}` };
  }

  /** Whether it declares no field, and is at most a list or a pair of such schemas. */
  #isSmall(node: SchemaNode, level: number): boolean {
    const hasFields = (it: SchemaNode) =>
      level < this.detail.levels && (it.properties.size > 0 || isObject(it.additionalProperties));
    const isLeaf = (it: SchemaNode) => !hasFields(it) && this.#partsOf(it).length === 0;

    const parts = this.#partsOf(node);
    return !hasFields(node) && parts.length <= 2 && parts.every(isLeaf);
  }

  #freeName(written: string): string {
    const wanted =
      written
        .replace(/[^\w.-]+/g, '_')
        .replace(/^_+/, '')
        .slice(0, 64) || 'schema';

    let name = wanted;
    for (let number = 2; this.#definitions.has(name); number++) name = `${wanted}_${number}`;
    return name;
  }

  #inPlace(node: SchemaNode, level: number): Schema {
    for (const fault of node.faults) this.faults.add(fault);
    const inner = (written: unknown) => this.#schemaOf(this.reader.read(written));
    const union = unionOf(this.reader, node);

    const schema: Schema = {
      ...this.#keywordsOf({ ...node.keywords, ...union.keywords }, level),
      ...(isObject(node.items) && { items: inner(node.items) }),
      ...this.#objectKeywordsOf(node, level),
    };
    const branches = union.branches.map((it) => this.#schemaOf(it));
    return withBranches(schema, branches, node.isNullable || union.isNullable);
  }

  #keywordsOf(all: Schema, level: number): Schema {
    const { type, title, description: written, readOnly: _, ...keywords } = all;
    const text = level <= this.detail.described && (written ?? (level === 1 && title));
    const hasManyChoices =
      Array.isArray(keywords.enum) && keywords.enum.length > MOST_CHOICES_WHEN_CUT;
    const dropsChoices = hasManyChoices && level === this.detail.levels;
    if (dropsChoices) this.isCut = true;

    const description = text ? shortened(`${text}`, DESCRIPTION_LENGTH[this.side]) : undefined;
    const kept = { type, description, ...keywords, ...(dropsChoices && { enum: undefined }) };

    return Object.fromEntries(
      Object.entries(kept).filter(
        ([key, it]) => it !== undefined && (this.side === 'input' || OUTPUT_KEYWORDS.includes(key)),
      ),
    );
  }

  #objectKeywordsOf(node: SchemaNode, level: number): Schema {
    const { properties: declared, additionalProperties: others } = node;

    if (level === this.detail.levels) {
      if (declared.size > 0 || isObject(others)) this.isCut = true;
      return {};
    }

    const fields = new Map(this.#fieldsOf(node).map(([name, it]) => [name, this.#schemaOf(it)]));
    const isWhole = fields.size === declared.size;
    const required = node.required.filter(
      (it) => fields.has(it) || (!declared.has(it) && it !== '__proto__'),
    );
    for (const name of required) if (!fields.has(name)) fields.set(name, {});

    // A caller may send back an object as it was read, with its `readOnly` fields.
    const isClosed = others === false && this.side === 'input' && isWhole;
    const ofOthers = isObject(others) ? this.#schemaOf(this.reader.read(others)) : {};

    return {
      ...(fields.size > 0 && { properties: Object.fromEntries(fields) }),
      ...(required.length > 0 && { required }),
      ...(isClosed && { additionalProperties: false }),
      ...(Object.keys(ofOthers).length > 0 && isWhole && { additionalProperties: ofOthers }),
    };
  }
}

export interface WrittenSchema {
  schema: Schema;
  /** Whether something was left out to keep it small. */
  isCut: boolean;
  faults: string[];
}

/** Declares as many levels as fit the budget, and then describes as many of them as fit. */
export function writeSchema(reader: SchemaReader, root: SchemaNode, side: Side): WrittenSchema {
  function written(detail: Detail) {
    const writer = new Writer(reader, side, detail);
    const schema = writer.write(root);
    return {
      ...detail,
      schema,
      isCut: writer.isCut,
      faults: [...writer.faults],
      bytes: jsonSize(schema),
    };
  }

  const described = side === 'input' ? 1 : 0;
  let best = written({ levels: 1, described });
  if (best.bytes > MOST_BYTES) return written({ levels: 1, described: 0 });

  // The fields at the top are always declared, so their size must not use up what those below get.
  const budget = Math.max(BUDGET_BYTES[side], best.bytes + BUDGET_BYTES[side] / 2);

  function grow(more: () => Detail | false): void {
    for (let detail = more(); detail; detail = more()) {
      const larger = written(detail);
      if (larger.bytes > budget) return;
      best = larger;
    }
  }
  grow(() => best.isCut && best.levels < MOST_LEVELS && { levels: best.levels + 1, described });
  grow(
    () => best.described < best.levels && { levels: best.levels, described: best.described + 1 },
  );
  return best;
}
