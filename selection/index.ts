export { type FindOptions, type Selection, Selector, selectorOf } from './selector.js';
export { type SimilarPair, similarPairs } from './similar-pairs.js';
