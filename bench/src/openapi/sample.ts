import fc from 'fast-check';
import type { Part } from './document.js';

/** Deeper than this, an object gets only its required fields. */
const FULL_LEVELS = 3;
const MOST_LEVELS = 12;

/** Stands for the bytes of a file. They are not UTF-8. */
export const FILE = Buffer.from([0x89, 0x50, 0xff, 0x00, 0x0d, 0x0a]);
export const FILE_TEXT = FILE.toString('base64');

export interface Sampling {
  /** Whether optional fields get a value too. */
  isFull: boolean;
  /** The value of a string that may be anything. */
  text: string;
}

const requiredIn = ({ required }: Part) => (Array.isArray(required) ? required : []);

/** A schema with its `allOf`, and the first branch of its union that is not `null`, folded in. */
export function flattened(schema: Part | undefined, seen = new Set<Part>()): Part {
  if (!schema || seen.has(schema)) return {} as Part;
  seen.add(schema);

  const branch = (schema.oneOf ?? schema.anyOf)?.find((it) => it.type !== 'null');
  const parts = [...[branch, ...(schema.allOf ?? [])].map((it) => flattened(it, seen)), schema];
  const properties: Record<string, Part> = {};

  for (const [name, it] of parts.flatMap((part) => Object.entries(part.properties ?? {}))) {
    properties[name] = properties[name] ? ({ allOf: [properties[name], it] } as Part) : it;
  }
  return {
    ...Object.assign({}, ...parts),
    ...(schema.enum?.length && { const: undefined }),
    properties: parts.some((it) => it.properties) ? properties : undefined,
    required: parts.flatMap(requiredIn),
  };
}

function stringFor({ pattern, minLength = 1, maxLength = Infinity }: Part, text: string): string {
  const [least, most] = [Math.max(Number(minLength), 1), Number(maxLength)];
  const plain = text.padEnd(least, 'x').slice(0, most);
  if (!pattern) return plain;

  const fits = (it: string) =>
    it.length >= least &&
    it.length <= most &&
    /^[!-+--~]+$/.test(it) &&
    !/^\.\.?$|\/\/|^\/|\/$/.test(it);
  try {
    const expression = new RegExp(`${pattern}`);
    const simple = ['a', '1', 'A'].map((it) => it.repeat(least));
    const random = () => fc.sample(fc.stringMatching(expression), { seed: 1, numRuns: 200 });
    return [plain, ...simple].find((it) => expression.test(it)) ?? random().find(fits) ?? plain;
  } catch {
    // Neither JavaScript nor the generator knows every dialect.
    return plain;
  }
}

function numberFor({
  minimum,
  maximum,
  exclusiveMinimum: above,
  exclusiveMaximum: below,
}: Part): number {
  const least = typeof above === 'number' ? above : minimum;
  const most = typeof below === 'number' ? below : maximum;
  const fits = (it: number) =>
    (typeof least !== 'number' || it > least || (it === least && !above && above !== 0)) &&
    (typeof most !== 'number' || it < most || (it === most && !below && below !== 0));

  return (
    [7, Number(least), Number(least) + 1, Number(most), Number(most) - 1, 0.5].find(
      (it) => Math.abs(it) < 2 ** 53 && fits(it),
    ) ?? 7
  );
}

export const isFile = (it: Part) =>
  it.type === 'file' || it.format === 'binary' || it.contentEncoding === 'binary';

/** A value that a schema of the document allows. */
export function sampleOf(written: Part | undefined, sampling: Sampling, level = 0): unknown {
  const schema = flattened(written);
  const type =
    [schema.type].flat().find((it) => it !== 'null') ??
    (schema.properties ? 'object' : schema.items && 'array');
  const inner = (it: Part | undefined) => sampleOf(it, sampling, level + 1);

  if (schema.const !== undefined) return schema.const;
  if (schema.enum?.length && type !== 'array')
    return schema.enum.find((it) => it !== null && it !== '') ?? schema.enum[0];
  if (isFile(schema)) return FILE_TEXT;

  switch (type) {
    case 'object': {
      const isFull = sampling.isFull && level < FULL_LEVELS;
      const names = [
        ...requiredIn(schema),
        ...(isFull ? Object.keys(schema.properties ?? {}) : []),
      ];
      const sent = names.filter(
        (it) => !flattened(schema.properties?.[it]).readOnly && level < MOST_LEVELS,
      );
      return Object.fromEntries(sent.map((it) => [it, inner(schema.properties?.[it])]));
    }
    case 'array': {
      const wanted = Math.max(Number(schema.minItems ?? 0), level < FULL_LEVELS ? 2 : 0);
      return Array.from({ length: Math.min(wanted, Number(schema.maxItems ?? wanted)) }, () =>
        inner(schema.items),
      );
    }
    case 'integer':
    case 'number':
      return numberFor(schema);
    case 'boolean':
      return false;
    default:
      return schema.type === 'null' ? null : stringFor(schema, sampling.text);
  }
}
