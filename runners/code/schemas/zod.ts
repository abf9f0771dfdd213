import { messageOf } from '../../../contracts/errors.js';
import type { Schema } from '../../../contracts/schema/walk.js';
import { pathText } from '../../../util/json.js';
import { capturesFunction } from './closure.js';
import {
  type Converter,
  DATE_OUT,
  type Library,
  type LibrarySchema,
  loadPackage,
  refuseType,
  type Side,
} from './library.js';

/** As much of zod's definition of a schema or a check as is read here. */
interface ZodNode {
  _zod: {
    version?: { major: number; minor: number };
    def: {
      type?: string;
      check?: string;
      coerce?: boolean;
      pattern?: RegExp;
      checks?: ZodNode[];
      innerType?: ZodNode;
    };
  };
}

interface Converted {
  zodSchema: ZodNode;
  jsonSchema: Schema;
  path: (string | number)[];
}

const NOT_JSON = ['map', 'set', 'symbol', 'function', 'promise', 'nan', 'file'];
const DATE_IN = { type: 'string', anyOf: [{ format: 'date-time' }, { format: 'date' }] };

const checksOf = (node: ZodNode | undefined) =>
  node?._zod.def.checks?.map((it) => it._zod.def) ?? [];

function jsonTypeOf({ _zod: { def } }: ZodNode, side: Side): Schema | undefined {
  if (def.type && NOT_JSON.includes(def.type)) refuseType(def.type);

  if (def.type === 'date') {
    if (side === 'output') return DATE_OUT;
    return def.coerce ? DATE_IN : refuseType('Date', 'z.iso.datetime() or z.coerce.date()');
  }
  if (def.type === 'bigint') {
    if (side === 'output' || def.coerce) return { type: 'integer', format: 'int64' };
    throw new Error('a small integer arrives as a number, not a bigint; use z.coerce.bigint()');
  }
  return undefined;
}

/** zod writes a pattern without its flags, and as if no `trim` or `toLowerCase` had run. */
function dropInexactRules(node: ZodNode, schema: Schema): void {
  const checks = checksOf(node);
  const isRewritten = checks.some(({ check }) => check === 'overwrite');
  const hasFlags = [node._zod.def, ...checks].some(({ pattern }) =>
    /[imsv]/.test(pattern?.flags ?? ''),
  );

  if (schema.type === 'string' && (isRewritten || hasFlags)) {
    delete schema.pattern;
    delete schema.allOf;
    if (isRewritten) delete schema.format;
  }
}

/** Whether a router that filled in this node's default could give the skill another value than zod would. */
function mustApplyOwnDefault({ _zod: { def } }: ZodNode): boolean {
  if (def.type === 'catch') return true;

  // zod neither refines nor trims a default, but would do so to one that came with the input.
  const isChecked = checksOf(def.innerType).some(
    ({ check }) => check === 'custom' || check === 'overwrite',
  );
  if (def.type === 'default' && isChecked) return true;

  // zod keeps a default behind a getter, and only the getter's closure shows whether it is a function.
  const getter = Object.getOwnPropertyDescriptor(def, 'defaultValue')?.get;
  return getter !== undefined && capturesFunction(getter);
}

/** For `zod/mini`. Before 4.2, descriptions are out of the reach of another copy of zod. */
function converterOf(schema: LibrarySchema): Converter | undefined {
  const { major = 3, minor = 0 } = (schema as Partial<ZodNode>)._zod?.version ?? {};
  if (major < 4 || (major === 4 && minor < 2)) return undefined;

  const { toJSONSchema }: typeof import('zod/v4/core') = loadPackage('zod/v4/core');
  const convert = (io: Side) => () =>
    toJSONSchema(schema as never, { ...options(io), io } as object) as Schema;
  return { input: convert('input'), output: convert('output') };
}

const options = (side: Side) => ({
  unrepresentable: 'any',

  override({ zodSchema, jsonSchema, path }: Converted) {
    try {
      Object.assign(jsonSchema, jsonTypeOf(zodSchema, side));
    } catch (error) {
      throw new Error(`${pathText(path) || 'the schema'}: ${messageOf(error)}`);
    }
    dropInexactRules(zodSchema, jsonSchema);
    if (mustApplyOwnDefault(zodSchema)) delete jsonSchema.default;
  },
});

export const zod: Library = { converterOf, options };
