import {
  bodyFormatOf,
  type Endpoint,
  type FieldEncoding,
} from '../../../contracts/manifest/endpoint.js';
import { takenFields } from '../../../contracts/manifest/endpoint-templates.js';
import type { Shape } from '../../../contracts/schema/shape.js';
import { expressionsIn, parseTemplate } from '../../../contracts/workflow/template.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import { toJson } from '../../../util/json-text.js';
import { fileIn } from './file.js';
import { multipartOf } from './multipart.js';
import { assignmentsOf, baseOf, fieldSlot, type Slot, slotOf } from './parameters.js';
import { isAbsent, textOf } from './styles.js';
import { forField, Unsendable, wellFormed } from './unsendable.js';

export interface Body {
  bytes: Buffer;
  type: string;
}

/** What the manifest says of the fields of a form or a multipart body. */
interface Form {
  /** Those that it declares, whether or not a call gives them. */
  declared: string[];
  encoding: Map<string, FieldEncoding>;
}

/** `type` is the manifest's own `Content-Type`, if it has one. */
type Writer = (value: unknown, form: Form, type?: string) => Body;

/** Refuses a field such as `user[]`, which would get past the checks of the declared `user`. */
function fieldsIn(value: unknown, declared: string[]): JsonObject {
  if (!isObject(value)) throw new Unsendable('an object, whose fields make the form');

  const names = new Set(declared);
  const folded = new Set(declared.map((it) => it.toLowerCase()));
  const poses = (name: string) => folded.has(name.toLowerCase()) || folded.has(baseOf(name));

  const poser = Object.keys(value).find((it) => !names.has(it) && poses(it));
  if (poser === undefined) return value;

  return forField(poser, () => {
    throw new Unsendable('no field that the service may read as a declared one; give that one');
  });
}

const WRITERS = {
  json: (value, _, type = 'application/json') => ({ type, bytes: Buffer.from(toJson(value)) }),

  form(value, { declared, encoding }, type = 'application/x-www-form-urlencoded') {
    const fields = fieldsIn(value, declared);
    const slots = Object.keys(fields).map((name) => fieldSlot(name, encoding.get(name)));
    return {
      type,
      bytes: Buffer.from(assignmentsOf(slots, fields, { others: declared }).join('&')),
    };
  },

  multipart(value, { declared, encoding }, type = 'multipart/form-data') {
    const { boundary, bytes } = multipartOf(fieldsIn(value, declared), declared, encoding);
    return { type: `${type}; boundary=${boundary}`, bytes };
  },

  text: (value, _, type = 'text/plain; charset=utf-8') => ({
    type,
    bytes: Buffer.from(wellFormed(textOf(value))),
  }),

  binary(value, _, type) {
    const file = fileIn(value);
    return { type: type ?? file.type ?? 'application/octet-stream', bytes: file.bytes };
  },
} satisfies Record<string, Writer>;

function remainingFields(endpoint: Endpoint): Slot {
  const taken = takenFields(endpoint);
  const remaining = (input: JsonObject) =>
    Object.fromEntries(Object.entries(input).filter(([name]) => !taken.has(name)));

  return { name: 'body', field: '', valueFor: taken.size > 0 ? remaining : (input) => input };
}

function declaredFields({ body }: Endpoint, input: Shape): string[] {
  if (body === undefined) return [...input.fields];
  if (isObject(body)) return Object.keys(body);

  const [, ...steps] = expressionsIn(parseTemplate(body))[0]?.path ?? [];
  return [...steps.reduce((shape, step) => shape.field(step), input).fields];
}

/** Makes the function that gives a call's body, if it has one. */
export function bodyMaker(
  endpoint: Endpoint,
  inputShape: Shape,
): (input: JsonObject, type?: string) => Body | undefined {
  const format = bodyFormatOf(endpoint);
  if (format === 'none') return () => undefined;

  const body = endpoint.body === undefined ? remainingFields(endpoint) : slotOf('', endpoint.body);
  const encoding = slotOf('', endpoint.encoding ?? {});
  const declared = declaredFields(endpoint, inputShape);

  return (input, type) => {
    const value = body.valueFor(input);
    if (format === 'json' ? value === undefined : isAbsent(value)) return undefined;

    const ofFields = Object.entries(encoding.valueFor(input) as Record<string, FieldEncoding>);
    const form = { declared, encoding: new Map(ofFields) };
    return forField(body.field, () => WRITERS[format](value, form, type));
  };
}
