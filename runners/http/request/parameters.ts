import { firstLineOf } from '../../../contracts/cel/expression.js';
import { type Endpoint, parametersIn, type Styling } from '../../../contracts/manifest/endpoint.js';
import {
  expressionsIn,
  parseTemplate,
  render,
  type Template,
} from '../../../contracts/workflow/template.js';
import type { JsonObject } from '../../../util/json.js';
import { resolveVariables } from '../../config/config.js';
import { type Encode, type Pair, pairsOf, spreadsKeys } from './styles.js';
import { forField, percentEncoded, Unsendable, wellFormed } from './unsendable.js';

/** A place in the request that a template fills. */
export interface Slot extends Styling {
  name: string;
  /** The field of the input that a refusal names. */
  field: string;
  valueFor(input: JsonObject): unknown;
}

/** A secret that was read from a file often ends in a line break. */
export const withVariables = <Value>(written: Value): Value =>
  resolveVariables('endpoint', written, { encode: (value) => value.trim() }).resolved;

/** Variables are filled in after parsing, so that a `{{` in a secret stays text. */
function resolved(template: Template): Template {
  switch (template.kind) {
    case 'literal':
      return { ...template, value: withVariables(template.value) };
    case 'placeholder':
      return template;
    case 'text': {
      const parts = template.parts.map((it) => (typeof it === 'string' ? withVariables(it) : it));
      return { ...template, parts };
    }
    case 'list':
      return { ...template, items: template.items.map(resolved) };
    case 'object':
      return { ...template, fields: template.fields.map(([name, it]) => [name, resolved(it)]) };
  }
}

export const isConstant = (written: unknown): boolean =>
  expressionsIn(parseTemplate(written)).length === 0;

export function slotOf(name: string, written: unknown, styling: Styling = {}): Slot {
  const template = resolved(parseTemplate(written));
  const fields = new Set(expressionsIn(template).flatMap((it) => it.reads.map((path) => path[1])));
  const [field = name] = fields.size === 1 ? fields : [];

  function valueFor(input: JsonObject) {
    try {
      return render(template, { input });
    } catch (error) {
      const refusal = new Unsendable(`a value that the request can use (${firstLineOf(error)})`);
      throw Object.assign(refusal, { field });
    }
  }
  return { ...styling, name, field, valueFor };
}

export const slotsIn = (section: Endpoint['path' | 'query' | 'headers']): Slot[] =>
  parametersIn(section).map(([name, { value, ...styling }]) => slotOf(name, value, styling));

/** A slot for a field that goes under its own name. */
export const fieldSlot = (name: string, styling?: Styling): Slot => ({
  ...styling,
  name,
  field: name,
  valueFor: (fields) => (Object.hasOwn(fields, name) ? fields[name] : undefined),
});

/** Servers may ignore a name's case, and read `key[]` as `key`. */
export const baseOf = (name: string) => name.toLowerCase().replace(/\[.*/s, '');

/**
 * Makes the function that gives a slot's pairs. It refuses an object whose keys would pose as
 * another of these parameters, such as an API key or a bound field.
 */
export function pairMaker(names: string[], encode: Encode) {
  const taken = new Set(names.map(baseOf));

  return (slot: Slot, value: unknown): Pair[] =>
    forField(slot.field, () => {
      const pairs = pairsOf(slot.name, value, slot, encode);
      if (!spreadsKeys(value, slot)) return pairs;

      const keys = pairs.map(([key]) => baseOf(wellFormed(key)));
      if (keys.some((key) => key !== baseOf(slot.name) && taken.has(key))) {
        throw new Unsendable('an object with no key that names another parameter of the request');
      }
      for (const key of keys) taken.add(key);
      return pairs;
    });
}

/** Gives `name=value` for each pair of these slots. `others` are the names that the request has besides. */
export function assignmentsOf(
  slots: Slot[],
  input: JsonObject,
  { others = [], encode = percentEncoded }: { others?: string[]; encode?: Encode } = {},
): string[] {
  const pairsFor = pairMaker([...others, ...slots.map((slot) => slot.name)], encode);

  return slots
    .flatMap((slot) => pairsFor(slot, slot.valueFor(input)))
    .map(([name, value]) => `${percentEncoded(name)}=${value}`);
}
