import type { Outcome } from '../../contracts/answer.js';
import { userFieldsOf } from '../../contracts/manifest/bind.js';
import type { Progress } from '../../contracts/messages/job.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { jsonFlaw } from '../../util/json.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { type Result, withOutcome } from '../pipeline/result.js';
import { isHookCall } from '../policies/hook-call.js';
import { warnOfMask } from '../policies/mask-warnings.js';
import { noteForRecords, withSecretsBelow } from './for-records.js';
import { type Mask, textsIn } from './mask.js';
import { maskedFailure } from './masked-failure.js';
import { secretsOf, withSecrets } from './secrets.js';
import { sensitiveTextsIn } from './user-values.js';

const OUTPUT_MASKED = 'The output held a secret from the user zone, and has *** in its place.';

/** An error without any of the call's secrets, or an output without the sensitive ones. */
export function withoutSecrets({
  call,
  outcome,
  attempt,
}: Pick<Result, 'call' | 'outcome' | 'attempt'>): Outcome {
  if (!outcome.ok) return maskedFailure(outcome, call, attempt ? 'skill' : 'router');

  // A hook answers the router, and the input that it hands back must still work.
  const mask = secretsOf(call)?.marked;
  if (!mask || isHookCall(call)) return outcome;

  const data = mask.json(outcome.data);
  if (data === outcome.data) return outcome;

  if (!call.op) warnOfMask(call, OUTPUT_MASKED);
  return { ok: true, data };
}

/** What the caller is told, which may also be the router's own refusal, a hook's change or a kept result. */
function forCaller(result: Result, mask: Mask): Outcome {
  const { call, outcome } = result;

  // A dry run's account is a message, and a workflow's is made of the values that it would pass on.
  if (outcome.ok && call.op === 'dry_run') return { ok: true, data: mask.json(outcome.data) };
  return withoutSecrets(result);
}

/** Keeps what `bind` or a workflow took from the user zone from coming back to the caller. */
export const hideSecrets = {
  name: 'hideSecrets',
  inShadows: true,
  inTests: true,

  phasesFor({ manifest }): Phases {
    const boundFields = userFieldsOf(manifest);

    /** An expression or a calling skill may have made a new text of a secret, such as "Bearer …". */
    function withSecretsOfInput(asked: Call): Call {
      const input = asked.sent.value;
      const values = boundFields.flatMap((field) => textsIn(valueAt(input, [field])));
      const call = withSecrets(asked, { values });

      const secrets = secretsOf(call);
      const holdsSecret = (text: string) =>
        secrets && (secrets.values.has(text) || (call.parent && secrets.all.text(text) !== text));
      return withSecrets(call, {
        sensitive: sensitiveTextsIn(input, manifest).filter(holdsSecret),
      });
    }

    return {
      // A workflow or a nested call reads the user zone only further down.
      appliesTo: (call) =>
        boundFields.length > 0 || manifest.workflow || manifest.calls || secretsOf(call),

      admit(asked) {
        const call = withSecretsOfInput(asked);
        const [{ job }, secrets] = [call, secretsOf(call)];
        if (!job || !secrets) return call;

        // The job drops a report that nests too deeply to be walked.
        const report = (it: Progress) => job.report(jsonFlaw(it) ? it : secrets.all.json(it));
        return callWith(call, { job: { ...job, report } });
      },

      // Here, so that no key, cache or skill zone ever holds what a skill has echoed.
      afterAttempt: (result) => withOutcome(result, withoutSecrets(result)),

      settle(result) {
        const { call: ended, outcome } = result;
        const { warnings } = ended.history;
        const own = secretsOf(ended);
        if (own && ended.parent) noteForRecords(ended, own.values);

        const isPlainSuccess = outcome.ok && !ended.op && warnings.length === 0;
        if (isPlainSuccess && !own?.marked) return undefined;

        const call = withSecretsBelow(ended);
        const secrets = secretsOf(call);
        if (!secrets) return undefined;

        const told = forCaller({ ...result, call }, secrets.all);
        for (const [at, { code, message }] of warnings.entries())
          warnings[at] = { code, message: secrets.all.text(message) };
        return withOutcome(result, told);
      },
    };
  },
} satisfies Feature;
