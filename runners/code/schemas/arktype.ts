import {
  eachSchema,
  propertiesOf,
  type Schema,
  schemasIn,
} from '../../../contracts/schema/walk.js';
import { DATE_OUT, type Library, type LibrarySchema, refuseType, type Side } from './library.js';

/** A part of a type that JSON Schema has no word for, and the schema without it. */
interface Unwritable {
  base?: Schema;
  domain?: string;
  proto?: { name: string };
}

interface ArkType {
  select(kind: 'optional'): { key: string; default?: unknown }[];
}

/** Nothing leads from a type's part to its JSON Schema, so this goes by the field's name, at any depth. */
function dropComputedDefaults(written: Schema, source: LibrarySchema): void {
  const computed = (source as LibrarySchema & ArkType)
    .select('optional')
    .filter((field) => typeof field.default === 'function');

  eachSchema(written, (part) => {
    const fields = computed.map(({ key }) => propertiesOf(part)[key]);
    for (const it of [...schemasIn(fields), ...schemasIn(part.prefixItems)]) delete it.default;
  });
}

const options = (side: Side) => ({
  fallback: {
    default: ({ base }: Unwritable) => base,
    proto: ({ proto }: Unwritable) => refuseType(`${proto?.name}`),
    date: () => (side === 'output' ? DATE_OUT : refuseType('Date', '"string.date.iso.parse"')),

    domain({ domain }: Unwritable) {
      if (domain !== 'bigint') return refuseType(`${domain}`);
      if (side === 'output') return { type: 'integer', format: 'int64' };
      throw new Error(
        'a small integer arrives as a number, not a bigint; pipe a string or an integer to BigInt',
      );
    },
  },
});

export const arktype: Library = { options, correct: dropComputedDefaults };
