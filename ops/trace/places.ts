import type { Fault } from './finding.js';

/** Where a fault lies, in words. */
export const PLACES: Record<Fault, string> = {
  shortlist: 'the shortlist',
  choice: "the model's choice",
  arguments: 'the arguments',
  skill: 'the skill',
  upstream: 'an upstream service',
  mesh: 'the mesh',
};
