import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { wholeSpellings } from '../../util/spellings.js';
import { exactMask } from '../config/exact-mask.js';
import { maskedError } from '../config/masking.js';
import { type Mask, maskJson } from '../config/secrets.js';
import { type Run, unstarted, type Verdict } from '../host.js';
import { openToken } from './runner-key.js';

/** One line of ASCII with no space at either end, and no longer than servers accept a header. */
const HEADER_VALUE = /^(?! )[ -~]{1,16384}(?<! )$/;

/** The router takes this as its cue to refresh the token and repeat the call, or else to ask the user. */
export const needsToken = (message: string, details?: { status: number }): Verdict =>
  unstarted(failure('AUTHORIZATION_REQUIRED', message, { details }));

/** Gives a token in place of one that the service has refused in the middle of a call. */
export type RenewToken = () => Promise<Outcome<string>>;

async function usableToken(credential: string): Promise<Outcome<string>> {
  const token = await openToken(credential);
  if (token === undefined)
    return failure('SKILL_UNAVAILABLE', "The runner's key does not open the token.");

  const unusable = 'The token cannot be sent: a header takes one line of ASCII, up to 16 KiB.';
  return HEADER_VALUE.test(token)
    ? { ok: true, data: token }
    : failure('AUTHORIZATION_REQUIRED', unusable);
}

/**
 * Opens the token that came with a call, and lets `perform` use it. Without a usable token, `perform`
 * is not called. Every token of the call is masked in the verdict, whether that is a success or a failure.
 *
 * `perform` gets a mask for the tokens and for what `maskOthers` hides, to apply before it clips a text.
 */
export async function asUser(
  run: Run,
  maskOthers: Mask,
  perform: (token: string, mask: Mask, renew: RenewToken) => Promise<Verdict>,
): Promise<Verdict> {
  const { credential } = run.request;
  if (credential === undefined) return needsToken("The call came without a user's token.");

  const token = await usableToken(credential);
  if (!token.ok) return unstarted(token);

  const spellings = wholeSpellings(token.data);
  const mask: Mask = (text) => exactMask(spellings)(text);

  const renew: RenewToken = async () => {
    const answer = await run.renewCredential();
    const renewed = answer.ok ? await usableToken(answer.data.credential) : answer;

    if (renewed.ok) spellings.push(...wholeSpellings(renewed.data));
    return renewed;
  };
  const verdict = await perform(token.data, (text) => maskOthers(mask(text)), renew);

  return verdict.ok
    ? { ...verdict, data: maskJson(verdict.data, mask) }
    : { ...verdict, error: maskedError(verdict.error, mask) };
}
