import { createHash } from 'node:crypto';

/** Seeded choices. Each part of a run has dice of its own, so its choices do not depend on timing. */
export class Dice {
  #rolls = 0;

  constructor(private readonly seed: string) {}

  for(part: string): Dice {
    return new Dice(`${this.seed} ${part}`);
  }

  below(limit: number): number {
    const digest = createHash('sha256')
      .update(`${this.seed} ${this.#rolls++}`)
      .digest();
    return digest.readUInt32BE() % limit;
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.below(items.length)] as Item;
  }
}
