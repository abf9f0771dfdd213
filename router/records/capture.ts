import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { hasSecrets, isSensitive } from '../../contracts/schema/sensitive.js';
import { type Shape, shapeOf } from '../../contracts/schema/shape.js';
import type { Schema } from '../../contracts/schema/walk.js';
import { canonicalJson, isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import { type Call, primaryOf } from '../pipeline/call.js';
import { masked, maskingOf } from '../policies/masks.js';

const MASK = '***';
const MOST_CHARACTERS = 4000;
const LONGEST_TEXT = 500;
const MOST_MEMBERS = 50;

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

/** Without a shape, nothing in it is secret. */
function abridged(value: unknown, shape: Shape | undefined): unknown {
  if (shape && (shape.parts.some(isSensitive) || isStray(value, shape))) return MASK;
  if (typeof value === 'string') return clip(value, LONGEST_TEXT);

  if (Array.isArray(value)) {
    const items = value.slice(0, MOST_MEMBERS).map((it, at) => abridged(it, shape?.item(at)));
    return value.length > MOST_MEMBERS ? [...items, '…'] : items;
  }
  if (!isObject(value)) return value;

  const fields = Object.entries(value).map(([key, it]) => [key, abridged(it, shape?.field(key))]);
  return Object.fromEntries(fields);
}

/** What is still too long is kept as the start of its JSON. */
function kept(value: unknown, shape: Shape | undefined): unknown {
  const short = abridged(value, shape);
  const text = toJson(short) ?? '';
  return text.length > MOST_CHARACTERS ? clip(text, MOST_CHARACTERS) : short;
}

function capturer({ capture, input_schema, output_schema = {}, bind = {} }: Manifest) {
  const guard = (schema: Schema) => (hasSecrets(schema) ? shapeOf(schema) : undefined);
  const [inputShape, outputShape] = [guard(input_schema), guard(output_schema)];
  const bound = Object.keys(bind);
  const masksInput = inputShape !== undefined || bound.length > 0;

  // A message may quote any part of the input or the output.
  const keepsMessage = capture !== 'output' && !masksInput && !outputShape;

  function inputOf(call: Call): unknown {
    const { value } = call.sent;
    const input = isObject(value) ? { ...value } : value;

    for (const field of bound) if (isObject(input) && field in input) input[field] = MASK;
    return kept(masked(call, input), inputShape);
  }

  return {
    hashable: (call: Call) =>
      masksInput || maskingOf(call) ? canonicalJson(inputOf(call)) : call.sent.canonical,

    values: (call: Call, outcome: Outcome) => ({
      input: capture === 'output' ? undefined : inputOf(call),
      // A dry run's account is not held to the schema, and often repeats the input.
      output:
        capture !== 'input' && outcome.ok && !call.op
          ? kept(masked(call, outcome.data), outputShape)
          : undefined,
      message: keepsMessage && !outcome.ok ? clip(outcome.error.message, LONGEST_TEXT) : undefined,
    }),
  };
}

const capturers = new WeakMap<Manifest, ReturnType<typeof capturer>>();

function capturerOf(manifest: Manifest) {
  let known = capturers.get(manifest);
  if (!known) {
    known = capturer(manifest);
    capturers.set(manifest, known);
  }
  return known;
}

/** The values that a skill's `capture` puts on record. The input is as it came, before any mending. */
export function captured(call: Call, outcome: Outcome) {
  const manifest = call.skill?.manifest;
  // A fallback has another skill's input, whose secrets its own schema may not mark.
  return manifest?.capture && !call.isFallback
    ? capturerOf(manifest).values(call, outcome)
    : undefined;
}

/** The input without its secrets, since a PIN or a card number can be guessed from its hash. */
export function hashable(call: Call): string {
  const primary = primaryOf(call);
  if (primary) return hashable(primary);

  return call.skill ? capturerOf(call.skill.manifest).hashable(call) : call.sent.canonical;
}
