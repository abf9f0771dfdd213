import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { type AcceptNeeds, acceptJob } from './accept.js';

/**
 * A caller can turn any call into a job. A step or a fallback is never one, whatever its manifest
 * says. Nor is a call that another mesh forwards, since it is a job there.
 */
export const isJob = ({ request, job, op, step, isFallback }: Call, manifest: Manifest): boolean =>
  Boolean(request.async || manifest.async) && !request.via && !job && !op && !step && !isFallback;

/** Stores a job, and answers with its id. A worker later sends it through the whole pipeline. */
export const enqueue = {
  name: 'enqueue',
  inShadows: false,
  inTests: false,

  phasesFor: ({ manifest }, needs: AcceptNeeds): Phases => ({
    admit: (call) => (isJob(call, manifest) ? acceptJob(call, needs) : undefined),
  }),
} satisfies Feature;
