import type { Manifest } from '../../contracts/manifest/manifest.js';
import { hasSecrets, isSensitive } from '../../contracts/schema/sensitive.js';
import { type Shape, shapeOf } from '../../contracts/schema/shape.js';
import type { Schema } from '../../contracts/schema/walk.js';
import { isObject } from '../../util/json.js';
import { MASK } from '../../util/mask.js';
import { clip } from '../../util/text.js';
import type { Call } from '../pipeline/call.js';
import { masked } from '../policies/masks.js';
import { withoutUserValues } from '../secrets/for-records.js';

/** How much of each text and list is kept. */
export interface Extent {
  longestText: number;
  mostMembers: number;
}

export const WHOLE: Extent = { longestText: Infinity, mostMembers: Infinity };
export const ABRIDGED: Extent = { longestText: 500, mostMembers: 50 };

const hasMembers = (shape: Shape) =>
  shape.fields.size > 0 ||
  shape.item(0).parts.length > 0 ||
  shape.parts.some(
    (it) => it.additionalProperties || it.patternProperties || it.unevaluatedProperties,
  );

/** A secret may have strayed here: under a misspelt name, or inside an object that came as text. */
const isStray = (value: unknown, shape: Shape) =>
  shape.parts.length === 0 ||
  (!isObject(value) && !Array.isArray(value) && value !== null && hasMembers(shape));

/** A copy for the record. Without a shape, nothing in it is secret. */
export function copyOf(value: unknown, extent: Extent, shape?: Shape): unknown {
  if (shape && (shape.parts.some(isSensitive) || isStray(value, shape))) return MASK;
  if (typeof value === 'string') return clip(value, extent.longestText);

  if (Array.isArray(value)) {
    const { mostMembers } = extent;
    const items = value.slice(0, mostMembers).map((it, at) => copyOf(it, extent, shape?.item(at)));
    return value.length > mostMembers ? [...items, '…'] : items;
  }
  if (!isObject(value)) return value;

  return Object.fromEntries(
    Object.entries(value).map(([key, it]) => [key, copyOf(it, extent, shape?.field(key))]),
  );
}

/** Only such a call can have a value of the user zone in a field that it does not bind itself. */
const isHandedOn = ({ parent, job, isShadow }: Call) => parent ?? job ?? isShadow;

/** Users' values are hidden before anything is clipped, which could leave half of one. */
function masker({ input_schema, output_schema = {}, bind = {} }: Manifest) {
  const guard = (schema: Schema) => (hasSecrets(schema) ? shapeOf(schema) : undefined);
  const [inputShape, outputShape] = [guard(input_schema), guard(output_schema)];
  const bound = Object.keys(bind);
  const masksInput = inputShape !== undefined || bound.length > 0;

  return {
    masksInput,
    /** An error's message may quote any part of the input or the output. */
    hidesMessage: masksInput || outputShape !== undefined,

    input(call: Call, value: unknown, extent: Extent): unknown {
      const input = isObject(value) ? { ...value } : value;

      for (const field of bound) if (isObject(input) && field in input) input[field] = MASK;
      const shown = isHandedOn(call) ? withoutUserValues(call, input) : input;
      return copyOf(masked(call, shown), extent, inputShape);
    },

    output: (call: Call, value: unknown, extent: Extent) =>
      copyOf(masked(call, withoutUserValues(call, value)), extent, outputShape),
  };
}

const maskers = new WeakMap<Manifest, ReturnType<typeof masker>>();

/** Hides a skill's sensitive and bound fields, and what policies mask, from events and the audit record. */
export function masksOf(manifest: Manifest) {
  let known = maskers.get(manifest);
  if (!known) {
    known = masker(manifest);
    maskers.set(manifest, known);
  }
  return known;
}

/** An error's message as the records may hold it. */
export const maskedMessage = (call: Call, message: string): string =>
  `${masked(call, withoutUserValues(call, message))}`;
