import { type Candidate, DEFAULT_TOP_K, type FindMode } from '../contracts/find-messages.js';
import type { ManifestSource } from '../contracts/manifest.js';
import { termsFor } from './evidence.js';
import { KeywordIndex } from './keyword-index.js';
import { termsOf } from './words.js';

export interface FindOptions {
  topK?: number;
  /** From 1 down to 0, at which the skill is left out. */
  fitness?(name: string): number;
}

export interface Selection {
  mode: FindMode;
  /** Best first. */
  skills: Candidate[];
}

/** Ranks a changing set of skills for a request. */
export class Selector {
  readonly #keywords = new KeywordIndex();
  readonly #slots = new Map<string, number>();

  set(manifest: ManifestSource): void {
    const slot = this.#slots.get(manifest.name) ?? this.#slots.size;
    this.#slots.set(manifest.name, slot);
    this.#keywords.set(slot, termsFor(manifest));
  }

  async find(query: string, options: FindOptions = {}): Promise<Selection> {
    const { topK = DEFAULT_TOP_K, fitness = () => 1 } = options;
    const scores = this.#keywords.scores(termsOf(query));

    const skills = [...this.#slots]
      .map(([name, slot]) => {
        const score = scores[slot] ?? 0;
        return { name, score: score && (fitness(name) * score) / (score + 2) };
      })
      .filter(({ score }) => score > 0)
      .sort((a, b) => b.score - a.score);
    return { mode: 'keyword', skills: skills.slice(0, topK) };
  }
}

/** A selector for a fixed list of skills, with no mesh. */
export async function selectorOf(manifests: readonly ManifestSource[]): Promise<Selector> {
  const selector = new Selector();
  for (const manifest of manifests) selector.set(manifest);
  return selector;
}
