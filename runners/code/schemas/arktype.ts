import type { Schema } from '../../../contracts/schema/walk.js';
import { type ConversionOptions, DATE_OUT, refuseType } from './library.js';

/** A part of a type that JSON Schema has no word for, and the schema without it. */
interface Unwritable {
  base?: Schema;
  domain?: string;
  proto?: { name: string };
}

export const arktypeOptions: ConversionOptions = (side) => ({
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
