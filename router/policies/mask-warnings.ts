import type { Warning } from '../../contracts/answer.js';
import { ancestryOf, type Call } from '../pipeline/call.js';
import { isHookCall } from './hook-call.js';

const CODE = 'OUTPUT_MASKED';

function warnOnce({ history: { warnings } }: Call, message: string): void {
  if (warnings.every((it) => it.message !== message)) warnings.push({ code: CODE, message });
}

/**
 * Warns the call, and the calls above it, which may pass the masked value on. A step's workflow is left
 * out, since it copies all of its steps' warnings.
 */
export function warnOfMask(call: Call, message: string): void {
  warnOnce(call, message);

  for (const it of ancestryOf(call).reverse()) {
    if (!it.parent || it.isShadow || isHookCall(it)) return;
    if (it.step === undefined) warnOnce(it.parent, message);
  }
}

export const isMaskWarning = ({ code }: Warning): boolean => code === CODE;

/** For a result that is kept: whoever gets it later must be warned too. */
export function maskWarningsOf({ history }: Call): string[] | undefined {
  const messages = history.warnings.filter(isMaskWarning).map((it) => it.message);
  return messages.length > 0 ? messages : undefined;
}
