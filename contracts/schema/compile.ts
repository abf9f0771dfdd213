import { Ajv, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { eachSchema, type Schema } from './walk.js';

type Draft = typeof Ajv | typeof Ajv2019 | typeof Ajv2020;

const DRAFTS: Record<string, Draft> = {
  'draft-06': Ajv,
  'draft-07': Ajv,
  '2019-09': Ajv2019,
  '2020-12': Ajv2020,
};

/** Real patterns such as `[\w\-\_]` are errors under the Unicode flag, and fine without it. */
function regExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}
regExp.code = 'regExp';

// Not strict: real tool schemas carry keywords and formats of their own.
const OPTIONS: Options = {
  strict: false,
  logger: false,
  allErrors: true,
  verbose: true,
  ownProperties: true,
  multipleOfPrecision: 8,
  code: { regExp },
};

function draftOf({ $schema = '2020-12' }: Schema): Draft {
  const draft = Object.entries(DRAFTS).find(([name]) => `${$schema}`.includes(name));
  if (!draft)
    throw new Error(`$schema must be one of the drafts ${Object.keys(DRAFTS).join(', ')}`);
  return draft[1];
}

/** Each schema gets its own instance, so `$id`s cannot collide and old ones can be collected. */
function load(schema: Schema, options?: Options): Ajv {
  const ajv = new (draftOf(schema))({ ...OPTIONS, meta: false, validateSchema: false, ...options });
  formats.default(ajv, { keywords: true });

  // `$async` would make validation return a promise, which always reads as valid.
  return ajv.addSchema({ ...schema, $async: false }, 'root');
}

function validatorAt(ajv: Ajv, pointer: string): ValidateFunction {
  const fragment = pointer.split('/').map(encodeURIComponent).join('/');
  return ajv.getSchema(pointer ? `root#${fragment}` : 'root') as ValidateFunction;
}

export const compile = (schema: Schema): ValidateFunction => validatorAt(load(schema), '');

/**
 * A validator that also fills in defaults. A default that breaks its own schema, such as the
 * common `default: null` on a string, is left out: it would fail every call that omits the field.
 */
export function compileWithDefaults(schema: Schema): ValidateFunction {
  const usable: Schema = JSON.parse(JSON.stringify(schema));
  let parts: Ajv | undefined;

  eachSchema(usable, (part, pointer) => {
    if (!('default' in part)) return;

    parts ??= load(schema);
    if (!validatorAt(parts, pointer)(part.default)) delete part.default;
  });

  return validatorAt(load(usable, { useDefaults: true }), '');
}

const metaSchemas = new Map<Draft, Ajv>();

/** What is wrong with a schema itself, by the rules of its draft. */
export function metaErrors(schema: Schema): NonNullable<ValidateFunction['errors']> {
  const draft = draftOf(schema);
  const ajv = metaSchemas.get(draft) ?? new draft(OPTIONS);
  metaSchemas.set(draft, ajv);

  const { $schema: _declared, ...rest } = schema;
  return ajv.validateSchema(rest) ? [] : (ajv.errors ?? []);
}
