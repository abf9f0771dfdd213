import type { Manifest } from '../../contracts/manifest.js';
import type { Call, Stage } from '../pipeline/call.js';
import type { Jobs } from './jobs.js';

/** A caller can turn any call into a job. Only the router's own calls may overrule the manifest. */
export const isJob = ({ request, job, op, step, isStandIn }: Call, manifest: Manifest): boolean =>
  Boolean(request.async || manifest.async) && !job && !op && !step && !isStandIn;

export const enqueue: Stage<{ jobs: Jobs }> = (next, { manifest }, { jobs }) => {
  return (call) => (isJob(call, manifest) ? jobs.accept(call) : next(call));
};
