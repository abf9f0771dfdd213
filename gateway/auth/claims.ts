import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { User } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import { valueAt } from '../../contracts/schema/walk.js';
import type { JsonObject } from '../../util/json.js';

export interface ClaimNames {
  userClaim: string;
  groupsClaim: string;
}

const readUser = reader(User, "the token's user", 'FORBIDDEN');

/** A name is first tried whole, since Auth0's are URLs, and then as a path such as `realm_access.roles`. */
const claimIn = (claims: JsonObject, name: string): unknown =>
  valueAt(claims, [name]) ?? valueAt(claims, name.split('.'));

/** Entra leaves the groups out of a token if there are too many, and says so in one of two ways. */
const leavesOut = (claims: JsonObject, name: string): boolean =>
  valueAt(claims, ['_claim_names', name]) !== undefined ||
  (name === 'groups' && Boolean(claims.hasgroups));

/** The user whom verified claims name. Signing in again would not mend a refusal, so it is `FORBIDDEN`. */
export function userIn(claims: JsonObject, { userClaim, groupsClaim }: ClaimNames): Outcome<User> {
  const id = claimIn(claims, userClaim);
  if (id === undefined) {
    return failure('FORBIDDEN', `The token has no claim "${userClaim}" to name its user.`);
  }
  if (userClaim === 'email' && `${claims.email_verified}` === 'false') {
    return failure('FORBIDDEN', "The provider has not verified the token's email address.");
  }

  const groups = claimIn(claims, groupsClaim) ?? undefined;
  // To go on with no groups would skip each policy that refuses the members of one.
  if (groups === undefined && leavesOut(claims, groupsClaim)) {
    return failure(
      'FORBIDDEN',
      'The user has too many groups for a token. Have the provider send only those of this application, or roles.',
    );
  }

  return readUser({
    id: Number.isSafeInteger(id) ? `${id}` : id,
    groups: [groups ?? []].flat().filter((group) => group !== ''),
  });
}
