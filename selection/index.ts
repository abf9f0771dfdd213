export type { Verdict } from './experience.js';
export { type FindOptions, type Selection, Selector, selectorOf } from './selector.js';
export { type SimilarPair, similarPairs } from './similar-pairs.js';
export { type Embed, normalised, type Vector } from './vectors.js';
