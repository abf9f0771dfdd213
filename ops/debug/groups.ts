/** Calls, gathered by a name. Past `most` names, a new one is left out. */
export class Groups<Group> {
  readonly #groups = new Map<string, Group>();

  constructor(private readonly most = 1000) {}

  of(name: string, fresh: () => Group): Group | undefined {
    if (!this.#groups.has(name) && this.#groups.size < this.most) this.#groups.set(name, fresh());
    return this.#groups.get(name);
  }

  /** The largest first. */
  top(count: number, sizeOf: (group: Group) => number): Group[] {
    return [...this.#groups.values()].sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, count);
  }
}

/** Keeps the first few different examples. */
export function keepFew(examples: string[], example: string | undefined): void {
  if (example && examples.length < 3 && !examples.includes(example)) examples.push(example);
}
