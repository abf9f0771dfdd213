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

/**
 * Opens the token that came with a call, and lets `perform` use it. Without a usable token, `perform`
 * is not called. The token is masked in the verdict, whether that is a success or a failure.
 *
 * `perform` gets a mask for the token and for what `maskOthers` hides, to apply before it clips a text.
 */
export async function asUser(
  { request }: Run,
  maskOthers: Mask,
  perform: (token: string, mask: Mask) => Promise<Verdict>,
): Promise<Verdict> {
  if (request.credential === undefined) return needsToken("The call came without a user's token.");

  const token = await openToken(request.credential);
  if (token === undefined) {
    return unstarted(failure('SKILL_UNAVAILABLE', "The runner's key does not open the token."));
  }
  if (!HEADER_VALUE.test(token)) {
    return needsToken('The token cannot be sent: a header takes one line of ASCII, up to 16 KiB.');
  }

  const mask = exactMask(wholeSpellings(token));
  const verdict = await perform(token, (text) => maskOthers(mask(text)));

  return verdict.ok
    ? { ...verdict, data: maskJson(verdict.data, mask) }
    : { ...verdict, error: maskedError(verdict.error, mask) };
}
