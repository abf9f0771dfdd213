import type { ManifestSource } from '../contracts/manifest.js';
import { eachSchema, listIn, propertiesOf } from '../contracts/schema/walk.js';
import type { Terms } from './keyword-index.js';
import { termsOf } from './words.js';

/** The names, descriptions and allowed values of a skill's input. */
function parameterTexts({ input_schema = {} }: ManifestSource): string[] {
  const texts: unknown[] = [];
  eachSchema(input_schema, (schema) => {
    texts.push(...Object.keys(propertiesOf(schema)), schema.description);
    texts.push(...listIn(schema.enum).slice(0, 50));
  });
  return texts.filter((it) => typeof it === 'string');
}

/** The words that speak for a skill, weighted by where they stand. */
export function termsFor(manifest: ManifestSource): Terms {
  const { name, title = '', description, tags = [], use_when = [], utterances = [] } = manifest;
  const fields: [weight: number, texts: string[]][] = [
    [2, [name]],
    [1, [title, description, ...tags, ...use_when, ...utterances]],
    [0.5, parameterTexts(manifest)],
  ];

  const terms = new Map<string, number>();
  for (const [weight, texts] of fields) {
    for (const term of texts.flatMap(termsOf)) terms.set(term, (terms.get(term) ?? 0) + weight);
  }
  return terms;
}
