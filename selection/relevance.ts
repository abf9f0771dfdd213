import type { Evidence, Example } from './evidence.js';
import type { Experience } from './experience.js';
import type { Intent } from './intents.js';
import type { KeywordIndex } from './keyword-index.js';
import { cosine } from './vectors.js';

/** The score for a rare word in common. An identical meaning scores 1. */
const KEYWORD_WEIGHT = 0.2;
const TERSE_TERMS = 2;
/**
 * A body's score is blended with the skill's own, where that helps the skill. A long body shares
 * words with most requests, so adding the two would crowd out the skills that have none.
 */
const BODY_SHARE = 0.6;
/**
 * The nearest single example replaces the skill's overall vector only if it is this much nearer.
 */
const EXAMPLE_HANDICAP = 0.25;
/**
 * An objection has its full weight when the request is this much nearer to it than to the skill.
 */
const CLEAR_OBJECTION = 0.3;
const OBJECTION_WEIGHT = 0.75;

export interface SearchSpace {
  /** By slot. */
  skills: readonly (Evidence | undefined)[];
  keywords: KeywordIndex;
  /** The instructions of Agent Skills. */
  bodies: KeywordIndex;
  experience: Experience;
  /** The cosine of unrelated texts. */
  floor: number;
  admits(skill: Evidence): boolean;
}

/** How well skills fit one intent: 0 for not at all, and about 1 for very well. */
export class Relevance {
  /** The score of each slot by the words in common alone, which is cheap. */
  readonly byWords: Float32Array;

  constructor(
    private readonly intent: Intent,
    private readonly space: SearchSpace,
  ) {
    this.byWords = space.keywords.scores(intent.terms, space.experience.keywords);

    space.bodies.scores(intent.terms).forEach((ofBody, slot) => {
      const own = this.byWords[slot] ?? 0;
      this.byWords[slot] = Math.max(own, (1 - BODY_SHARE) * own + BODY_SHARE * ofBody);
    });
  }

  /** By words and the skill's meaning as a whole. */
  roughly(skill: Evidence): number {
    const { experience, floor } = this.space;
    const { meaning, reach = 1 } = experience.inform(skill, floor);
    return this.#fused(skill, reach * this.#nearness(meaning));
  }

  /** Weighs each example and objection too. */
  of(skill: Evidence): number {
    const { experience, floor } = this.space;
    const { meaning, reach = 1, examples, objections } = experience.inform(skill, floor);
    const nearest = (all: Example[]) => Math.max(0, ...all.map((it) => this.#nearness(it.vector)));
    const nearness = Math.max(
      reach * this.#nearness(meaning),
      nearest(examples) - EXAMPLE_HANDICAP,
    );

    const objection = Math.max(
      Math.min((nearest(objections) - nearness) / CLEAR_OBJECTION, 1),
      ...objections.map(({ terms }) => this.#shareHeld(terms)),
      0,
    );
    return Math.max(this.#fused(skill, nearness), 0) * (1 - OBJECTION_WEIGHT * objection);
  }

  #nearness(meaning: Example['vector']): number {
    const { floor } = this.space;
    const { vector } = this.intent;
    return vector && meaning ? (cosine(vector, meaning) - floor) / (1 - floor) : 0;
  }

  #fused(skill: Evidence, nearness: number): number {
    const { vector, terms } = this.intent;
    const byWords = this.byWords[skill.slot] ?? 0;
    if (vector) return nearness + KEYWORD_WEIGHT * byWords;

    // The longer a request, the more words it shares with any skill by chance.
    return byWords / Math.sqrt(Math.max(terms.size / TERSE_TERMS, 1));
  }

  #shareHeld(terms: string[]): number {
    return terms.filter((it) => this.intent.terms.has(it)).length / (terms.length || 1);
  }
}
