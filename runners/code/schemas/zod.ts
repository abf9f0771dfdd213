import { messageOf } from '../../../contracts/errors.js';
import type { Schema } from '../../../contracts/schema/walk.js';
import { pathText } from '../../../util/json.js';
import { type ConversionOptions, DATE_OUT, refuseType, type Side } from './library.js';

/** As much of zod's definition of a schema or a check as is read here. */
interface ZodNode {
  _zod: {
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

  // zod does not refine a default, but would refine one that a router had filled in.
  const isRefined = checksOf(node._zod.def.innerType).some(({ check }) => check === 'custom');
  if (node._zod.def.type === 'default' && isRefined) delete schema.default;
}

export const zodOptions: ConversionOptions = (side) => ({
  unrepresentable: 'any',

  override({ zodSchema, jsonSchema, path }: Converted) {
    try {
      Object.assign(jsonSchema, jsonTypeOf(zodSchema, side));
    } catch (error) {
      throw new Error(`${pathText(path) || 'the schema'}: ${messageOf(error)}`);
    }
    dropInexactRules(zodSchema, jsonSchema);
  },
});
