import type { Progress } from '../../contracts/messages/job.js';
import { isObject } from '../../util/json.js';
import { isJob } from '../jobs/enqueue.js';
import type { JobLink } from '../jobs/job-link.js';
import { type Call, callWith } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { afterHooks } from './after-hooks.js';
import type { HookNeeds } from './hooks.js';
import { maskResult } from './mask-result.js';
import { masked } from './masks.js';
import { MATCHES } from './matches.js';
import type { PolicyLookup } from './policies.js';

const withMaskedProgress = (job: JobLink, call: Call): JobLink => ({
  ...job,
  report(progress) {
    const shown = masked(call, progress);
    if (isObject(shown)) job.report(shown as Progress);
  },
});

/**
 * Masks each answer, and then lets each policy's `after` skill allow, change or refuse it. It comes before
 * `idempotency`, so it also sees what is replayed, cached, recovered from a runner or given by a fallback.
 */
export const screenAnswer = {
  name: 'screenAnswer',
  inShadows: true,
  inTests: false,

  phasesFor({ manifest }, needs: HookNeeds & { policies: PolicyLookup }): Phases | undefined {
    const covering = needs.policies.covering(manifest.name);
    if (!covering.some((it) => it.mask || it.after)) return undefined;

    const judge = covering.some((it) => it.after) ? afterHooks(manifest, needs) : undefined;

    return {
      appliesTo: (call) => MATCHES.of(call),

      async wrap(call, next) {
        const job = call.job && withMaskedProgress(call.job, call);
        const result = await next(job ? callWith(call, { job }) : call);

        // This is only the job's id. Its result passes here when it runs.
        if (result.outcome.ok && isJob(call, manifest)) return result;

        const shown = maskResult(result);
        return judge ? judge(shown) : shown;
      },
    };
  },
} satisfies Feature;
