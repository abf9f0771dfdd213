import {
  bodyFormatOf,
  type Endpoint,
  type FieldEncoding,
} from '../../../contracts/manifest/endpoint.js';
import { takenFields } from '../../../contracts/manifest/endpoint-templates.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import { toJson } from '../../../util/json-text.js';
import { fileIn } from './file.js';
import { multipartOf } from './multipart.js';
import { assignmentsOf, fieldSlot, type Slot, slotOf } from './parameters.js';
import { isAbsent, textOf } from './styles.js';
import { forField, Unsendable, wellFormed } from './unsendable.js';

export interface Body {
  bytes: Buffer;
  type: string;
}

/** `type` is the manifest's own `Content-Type`, if it has one. */
type Writer = (value: unknown, encoding: Map<string, FieldEncoding>, type?: string) => Body;

function fieldsIn(value: unknown): JsonObject {
  if (!isObject(value)) throw new Unsendable('an object, whose fields make the form');
  return value;
}

const WRITERS = {
  json: (value, _, type = 'application/json') => ({ type, bytes: Buffer.from(toJson(value)) }),

  form(value, encoding, type = 'application/x-www-form-urlencoded') {
    const fields = fieldsIn(value);
    const slots = Object.keys(fields).map((name) => fieldSlot(name, encoding.get(name)));
    return { type, bytes: Buffer.from(assignmentsOf(slots, fields).join('&')) };
  },

  multipart(value, encoding, type = 'multipart/form-data') {
    const { boundary, bytes } = multipartOf(fieldsIn(value), encoding);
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

/** Makes the function that gives a call's body, if it has one. */
export function bodyMaker(
  endpoint: Endpoint,
): (input: JsonObject, type?: string) => Body | undefined {
  const format = bodyFormatOf(endpoint);
  if (format === 'none') return () => undefined;

  const body = endpoint.body === undefined ? remainingFields(endpoint) : slotOf('', endpoint.body);
  const encoding = slotOf('', endpoint.encoding ?? {});

  return (input, type) => {
    const value = body.valueFor(input);
    if (format === 'json' ? value === undefined : isAbsent(value)) return undefined;

    const ofFields = Object.entries(encoding.valueFor(input) as Record<string, FieldEncoding>);
    return forField(body.field, () => WRITERS[format](value, new Map(ofFields), type));
  };
}
