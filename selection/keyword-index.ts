/** How much each term counts in a document. */
export type Terms = ReadonlyMap<string, number>;

// BM25's usual constants: how soon repeats stop counting, and how much length matters.
const SATURATION = 1.2;
const LENGTH_PENALTY = 0.75;

/** BM25 over documents that are known by small numbers. */
export class KeywordIndex {
  readonly #postings = new Map<string, Map<number, number>>();
  readonly #documents = new Map<number, Terms>();
  readonly #lengths: number[] = [];
  #totalLength = 0;

  set(slot: number, terms: Terms): void {
    this.delete(slot);

    let length = 0;
    for (const [term, weight] of terms) {
      this.#postings.set(term, (this.#postings.get(term) ?? new Map()).set(slot, weight));
      length += weight;
    }

    this.#documents.set(slot, terms);
    this.#lengths[slot] = length;
    this.#totalLength += length;
  }

  delete(slot: number): void {
    const terms = this.#documents.get(slot);
    if (!terms) return;

    for (const term of terms.keys()) {
      const holders = this.#postings.get(term);
      if (holders?.delete(slot) && holders.size === 0) this.#postings.delete(term);
    }
    this.#documents.delete(slot);
    this.#totalLength -= this.#lengths[slot] ?? 0;
  }

  rarity(term: string): number {
    const holders = this.#postings.get(term)?.size ?? 0;
    return Math.log(1 + (this.#documents.size - holders + 0.5) / (holders + 0.5));
  }

  /** The score of every slot. */
  scores(terms: Iterable<string>): Float32Array {
    const scores = new Float32Array(this.#lengths.length);
    const usualLength = this.#totalLength / this.#documents.size;

    for (const term of new Set(terms)) {
      const rarity = this.rarity(term);

      this.#postings.get(term)?.forEach((weight, slot) => {
        const length = (this.#lengths[slot] ?? 0) / usualLength;
        const damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * length);
        scores[slot] = (scores[slot] ?? 0) + (rarity * weight) / (weight + damping);
      });
    }
    return scores;
  }
}
