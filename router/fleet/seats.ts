/** A skill leaves a fifth of a runner to the others, so a slow one cannot shut them out. */
const SHARE_OF_FREE = 4;

/** This router's calls on one runner. Each depth of nesting has seats of its own. */
export class Seats {
  readonly #byDepth: number[] = [];
  readonly #bySkill = new Map<string, number>();
  taken = 0;

  /** `shared` says whether the runner hosts other skills too. */
  hasRoom(skill: string, depth: number, capacity = Infinity, shared = false): boolean {
    const free = capacity - (this.#byDepth[depth] ?? 0);
    const its = shared && depth === 0 ? (this.#bySkill.get(skill) ?? 0) : 0;

    return its === 0 ? free > 0 : free > 1 && its < SHARE_OF_FREE * free;
  }

  count(skill: string, depth: number, seats: 1 | -1): void {
    this.taken += seats;
    this.#byDepth[depth] = (this.#byDepth[depth] ?? 0) + seats;
    if (depth === 0) this.#bySkill.set(skill, (this.#bySkill.get(skill) ?? 0) + seats);
  }
}
