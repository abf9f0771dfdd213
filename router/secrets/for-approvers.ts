import { userFieldsOf } from '../../contracts/manifest/bind.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Approval } from '../../contracts/messages/approval.js';
import { isObject, type JsonObject } from '../../util/json.js';
import type { Call } from '../pipeline/call.js';
import { secretsOf } from './secrets.js';
import { sensitiveTextsIn } from './user-values.js';

/** The members of an approval's input and user zone that hold a secret, as an approver sees them. */
export interface MaskedMembers {
  input: JsonObject;
  user: JsonObject;
}

/**
 * Of the input, only bound and sensitive fields are masked. Otherwise an agent could hide a payee
 * from the approver, by setting its token to the same text.
 */
export function maskedMembers(call: Call, manifest: Manifest, user: JsonObject) {
  const mask = secretsOf(call)?.marked;
  if (!mask) return undefined;

  const changedOf = (members: [string, unknown][]) =>
    Object.fromEntries(
      members.flatMap(([key, value]) => {
        const masked = mask.json(value, { evenShort: true });
        return masked === value ? [] : [[key, masked]];
      }),
    );

  const bound = userFieldsOf(manifest);
  const fields = Object.entries(isObject(call.input) ? call.input : {}).filter(
    ([key, value]) =>
      bound.includes(key) || sensitiveTextsIn({ [key]: value }, manifest).length > 0,
  );
  return { input: changedOf(fields), user: changedOf(Object.entries(user)) };
}

export function withMaskedMembers(approval: Approval, masked: MaskedMembers | undefined): Approval {
  const { input, context } = approval;
  if (!masked) return approval;

  return {
    ...approval,
    input: isObject(input) ? { ...input, ...masked.input } : input,
    context: context?.user ? { ...context, user: { ...context.user, ...masked.user } } : context,
  };
}
