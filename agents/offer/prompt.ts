import { listIn, propertiesOf, type Schema, schemasIn } from '../../contracts/schema/walk.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { holdsBigNumber } from '../../util/numbers.js';
import { holdsSuspectNumber } from './arguments.js';
import type { Tool } from './tool.js';

export const INSTRUCTIONS =
  'To use one of these skills, reply with only {"skill": "<name>", "input": {<arguments>}}. Arguments marked ? are optional.';

const span = (least: unknown, most: unknown, unit = '') =>
  least === undefined && most === undefined ? '' : `${least ?? ''}..${most ?? ''}${unit}`;

function notesOn(schema: Schema): string {
  const notes = [
    schema.format,
    schema.pattern && `/${schema.pattern}/`,
    span(schema.minimum, schema.maximum),
    'exclusiveMinimum' in schema && `above ${schema.exclusiveMinimum}`,
    'exclusiveMaximum' in schema && `below ${schema.exclusiveMaximum}`,
    span(schema.minLength, schema.maxLength, ' characters'),
    span(schema.minItems, schema.maxItems, ' items'),
    'default' in schema && `default ${JSON.stringify(schema.default)}`,
    `${schema.description ?? ''}`.replace(/\s+/g, ' ').trim(),
  ].filter(Boolean);

  return notes.length > 0 ? ` (${notes.join('; ')})` : '';
}

function fieldsText(schema: Schema): string {
  const mark = (name: string) => (listIn(schema.required).includes(name) ? '' : '?');
  const fields = Object.entries(propertiesOf(schema)).map(
    ([name, field]) => `${name}${mark(name)}: ${schemaText(field)}`,
  );
  const others = schemasIn(schema.additionalProperties).map((it) => `[key]: ${schemaText(it)}`);

  return `{${[...fields, ...others].join(', ')}}`;
}

function typeText(schema: Schema): string {
  if (schema.enum)
    return listIn(schema.enum)
      .map((it) => JSON.stringify(it))
      .join(' | ');
  if (schema.properties || isObject(schema.additionalProperties)) return fieldsText(schema);
  if (schema.anyOf) return listIn(schema.anyOf).map(schemaText).join(' | ');

  return [schema.type ?? 'any']
    .flat()
    .map((type) => (type === 'array' ? `[${schemaText(schema.items)}]` : type))
    .join(' | ');
}

/** Written much as in TypeScript, which takes far fewer tokens than JSON Schema. */
const schemaText = (schema: unknown): string =>
  isObject(schema) ? typeText(schema) + notesOn(schema) : 'any';

export const cardText = ({ name, description, parameters }: Tool): string =>
  `\n\n## ${name}\n${description}\nInput: ${schemaText(parameters)}`;

/** The call in a reply that follows the instructions, with or without words or a fence around it. */
export function callIn(reply: string): { name: string; args: unknown } | undefined {
  const text = reply.replace(/^.*<\/think>/s, '');
  const start = /\{\s*"(skill|input)"/.exec(text)?.index;
  const name = /"skill"\s*:\s*"([^"]*)"/.exec(text)?.[1];
  if (start === undefined || name === undefined) return undefined;

  const json = text.slice(start, endOfObject(text, start));
  try {
    const { skill, input } = parseJson<JsonObject>(json);
    // Pass the input as JSON text where an object would lose information: that a long number is
    // exact, or that the input was a quoted string.
    const needsText =
      holdsBigNumber(input) || holdsSuspectNumber(input) || typeof input === 'string';
    return { name: `${skill}`, args: needsText ? toJson(input) : input };
  } catch {
    // Pass the broken JSON on as the arguments, so that the model gets an error that says what is
    // wrong.
    return { name, args: json };
  }
}

function endOfObject(text: string, start: number): number {
  let depth = 0;

  for (const { 0: token, index } of text.slice(start).matchAll(/"(?:[^"\\]|\\.)*"?|[{}]/g)) {
    if (token === '{') depth++;
    if (token === '}' && --depth === 0) return start + index + 1;
  }
  return text.length;
}
