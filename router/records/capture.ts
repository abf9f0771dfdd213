import type { Outcome } from '../../contracts/answer.js';
import { canonicalJson } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import type { Call } from '../pipeline/call.js';
import { isHookCall } from '../policies/hook-call.js';
import { searchesForRecords } from '../policies/masks.js';
import { secretsOf } from '../secrets/secrets.js';
import { ABRIDGED, maskedMessage, masksOf } from './masks.js';

const MOST_CHARACTERS = 4000;

/** What is still too long is kept as the start of its JSON. */
function kept(abridged: unknown): unknown {
  const text = toJson(abridged) ?? '';
  return text.length > MOST_CHARACTERS ? clip(text, MOST_CHARACTERS) : abridged;
}

/** The values that a skill's `capture` puts on record. The input is as it came, before any mending. */
export function captured(call: Call, outcome: Outcome) {
  const manifest = call.skill?.manifest;
  // A fallback or a hook has another skill's input, whose secrets its own schema may not mark.
  if (!manifest?.capture || call.isFallback || isHookCall(call)) return undefined;

  const { capture } = manifest;
  const masks = masksOf(manifest);
  // A dry run's account is not held to the schema, and often repeats the input.
  const keepsOutput = capture !== 'input' && !call.op;
  const keepsMessage = capture !== 'output' && !masks.hidesMessage;

  return {
    input: capture === 'output' ? undefined : kept(masks.input(call, call.sent.value, ABRIDGED)),
    output:
      keepsOutput && outcome.ok ? kept(masks.output(call, outcome.data, ABRIDGED)) : undefined,
    message:
      keepsMessage && !outcome.ok
        ? clip(maskedMessage(call, outcome.error.message), ABRIDGED.longestText)
        : undefined,
  };
}

/** The input without its secrets, since a PIN or a card number can be guessed from its hash. */
export function hashable(call: Call): string {
  if (call.parent && (call.isFallback || isHookCall(call))) return hashable(call.parent);

  const masks = call.skill && masksOf(call.skill.manifest);
  return masks &&
    (masks.masksInput || searchesForRecords(call).length > 0 || secretsOf(call.parent))
    ? canonicalJson(kept(masks.input(call, call.sent.value, ABRIDGED)))
    : call.sent.canonical;
}
