import { Ajv, type ErrorObject, type Options, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { regExp, replaceKeywords } from './keywords.js';
import type { Schema } from './walk.js';

type Draft = typeof Ajv | typeof Ajv2019 | typeof Ajv2020;

const DRAFTS: Record<string, Draft> = {
  'draft-06': Ajv,
  'draft-07': Ajv,
  '2019-09': Ajv2019,
  '2020-12': Ajv2020,
};

// Not strict: real tool schemas carry keywords and formats of their own.
const OPTIONS: Options = {
  strict: false,
  logger: false,
  verbose: true,
  ownProperties: true,
  code: { regExp },
};

/** Collecting every error can take quadratic time, so a larger value gets only its first. */
const MOST_PARTS_EXPLAINED = 5000;

export interface Validator {
  (value: unknown): boolean;
  errors?: ErrorObject[] | null;
}

function draftOf({ $schema = '2020-12' }: Schema): Draft {
  const draft = Object.entries(DRAFTS).find(([name]) => `${$schema}`.includes(name));
  if (!draft)
    throw new Error(`$schema must be one of the drafts ${Object.keys(DRAFTS).join(', ')}`);
  return draft[1];
}

/** Each schema gets its own instance, so `$id`s cannot collide and old ones can be collected. */
export function load(schema: Schema, options?: Options): Ajv {
  const ajv = new (draftOf(schema))({ ...OPTIONS, meta: false, validateSchema: false, ...options });
  formats.default(ajv, { keywords: true });
  replaceKeywords(ajv);

  // `$async` would make validation return a promise, which always reads as valid.
  return ajv.addSchema({ ...schema, $async: false }, 'root');
}

export function validatorAt(ajv: Ajv, pointer: string): ValidateFunction {
  const fragment = pointer.split('/').map(encodeURIComponent).join('/');
  return ajv.getSchema(pointer ? `root#${fragment}` : 'root') as ValidateFunction;
}

function isSmall(value: unknown): boolean {
  const parts = [value];

  for (const part of parts) {
    const inner = typeof part === 'object' && part ? Object.values(part) : [];
    if (parts.length + inner.length > MOST_PARTS_EXPLAINED) return false;
    parts.push(...inner);
  }
  return true;
}

export function compile(schema: Schema, options?: Options): Validator {
  const quick = validatorAt(load(schema, options), '');
  let thorough: ValidateFunction | undefined;

  const validate: Validator = (value) => {
    const valid = quick(value);
    validate.errors = quick.errors;
    if (valid) return true;

    if (isSmall(value)) {
      thorough ??= validatorAt(load(schema, { ...options, allErrors: true }), '');
      if (!thorough(value)) validate.errors = thorough.errors;
    }
    return false;
  };
  return validate;
}

const metaSchemas = new Map<Draft, Ajv>();

/** What is wrong with a schema itself, by the rules of its draft. */
export function metaErrors(schema: Schema): ErrorObject[] {
  const draft = draftOf(schema);
  const ajv = metaSchemas.get(draft) ?? new draft({ ...OPTIONS, allErrors: true });
  metaSchemas.set(draft, ajv);

  const { $schema: _declared, ...rest } = schema;
  return ajv.validateSchema(rest) ? [] : (ajv.errors ?? []);
}
