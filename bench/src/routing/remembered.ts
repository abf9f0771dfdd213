import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { deserialize, serialize } from 'node:v8';
import type { Model } from '../../../dist/router/selection/models/model.js';
import type { Embed, Vector } from '../../../dist/selection/index.js';

/** Embeds each text once and, given a file, keeps the vectors for the next run. */
export function remembered(model: Model, file?: string) {
  const vectors: Map<string, Vector> =
    file && existsSync(file) ? deserialize(readFileSync(file)) : new Map();
  const keyOf = (text: string) => `${model.id}\n${text}`;

  const embed: Embed = async (texts) => {
    const missing = texts.filter((text) => !vectors.has(keyOf(text)));
    const made = missing.length > 0 ? await model.embed(missing) : [];

    for (const [at, text] of missing.entries()) vectors.set(keyOf(text), made[at] as Vector);
    return texts.map((text) => vectors.get(keyOf(text)) as Vector);
  };

  return { embed, save: () => file && writeFileSync(file, serialize(vectors)) };
}
