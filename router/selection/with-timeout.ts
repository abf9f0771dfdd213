import { waitAtMost } from '../../util/wait-at-most.js';

/** How long an answer waits for a store whose data it can do without. */
const STORE_WAIT_MS = 250;

/** Resolves to undefined if the work takes too long. The work is not cancelled. */
export const withTimeout = <Result>(work: Promise<Result>) => waitAtMost(work, STORE_WAIT_MS);
