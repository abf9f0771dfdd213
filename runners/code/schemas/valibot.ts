import type { ConversionConfig } from '@valibot/to-json-schema';
import { DATE_OUT, type Library, loadPackage, refuseType, type Side } from './library.js';

const NOT_JSON = ['map', 'set', 'symbol', 'function', 'promise', 'nan', 'file', 'blob'];
/** Transformations that leave a value as it is, and those that change it within its type. */
const MARKS = /^(brand|flavor|readonly)$/;
const REWRITES = /^(trim|normalize|to_\w+_(case|value)|(sort|filter)_items)/;

function options(side: Side) {
  const rewritten = new WeakSet<object>();

  return {
    // What JSON Schema cannot say, such as a `check`, is left to Valibot.
    errorMode: 'ignore',

    overrideSchema({ valibotSchema, jsonSchema }) {
      const { type } = valibotSchema;
      if (NOT_JSON.includes(type)) refuseType(type);

      if (type === 'date') {
        return side === 'output'
          ? (DATE_OUT as object)
          : refuseType('Date', 'v.pipe(v.string(), v.toDate())');
      }
      if (type === 'bigint') {
        if (side === 'output') return { type: 'integer', format: 'int64' };
        throw new Error(
          'a small integer arrives as a number, not a bigint; use v.pipe(v.string(), v.toBigint())',
        );
      }

      if (type === 'loose_object') jsonSchema.additionalProperties = true;
      if ('default' in valibotSchema && typeof valibotSchema.default === 'function')
        delete jsonSchema.default;
      return undefined;
    },

    overrideAction({ valibotAction: action, jsonSchema }) {
      if (action.kind === 'transformation' && !MARKS.test(action.type)) {
        // Nothing is known of what a user's function returns.
        if (!REWRITES.test(action.type)) return { description: jsonSchema.description };
        rewritten.add(jsonSchema);
      }

      // The converter writes a pattern without its flags, and as if no `trim` or `toLowerCase` had run.
      const regex =
        'requirement' in action && action.requirement instanceof RegExp
          ? action.requirement
          : undefined;
      if (
        rewritten.has(jsonSchema) ||
        (action.type === 'regex' && /[imsv]/.test(regex?.flags ?? ''))
      ) {
        delete jsonSchema.pattern;
        delete jsonSchema.format;
      } else if (action.type === 'iso_date_time') {
        // It has no seconds and no offset, so no text would pass both it and the format `date-time`.
        delete jsonSchema.format;
        jsonSchema.pattern = regex?.source;
      }
      return undefined;
    },
  } satisfies ConversionConfig;
}

export const valibot: Library = {
  options,

  converterOf(schema) {
    const converter: typeof import('@valibot/to-json-schema') =
      loadPackage('@valibot/to-json-schema');
    return converter.toStandardJsonSchema(schema as never)['~standard'].jsonSchema;
  },
};
