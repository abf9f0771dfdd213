import { failure } from '../../contracts/errors.js';

export const storeAway = () =>
  failure('SKILL_UNAVAILABLE', 'The store of credentials cannot be reached just now.');

/** For what only an operator can put right, so that repeating the call is of no use. */
export const notSetUp = (message: string) =>
  failure('SKILL_UNAVAILABLE', message, {
    retryable: false,
    suggestion: 'Tell the user that an operator must correct this first.',
  });

export const noSecretKey = () =>
  notSetUp('The router has no SKILLMESH_SECRET_KEY, so it can neither store nor use credentials.');

export const providerDown = (credential: string, status: number) =>
  failure(
    'SKILL_UNAVAILABLE',
    `The provider of ${credential} ${status ? `answered ${status}` : 'did not answer'}.`,
  );
