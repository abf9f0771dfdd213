import type { Outcome } from '../../contracts/answer.js';
import type { Call, JobLink, Stage } from '../pipeline/call.js';
import { storeAway } from './job-record.js';

/** A job's version is on record before it starts, so that every later run of it gets the same. */
export const keepVersion: Stage = (next, { manifest: { version } }) => {
  const kept = async (call: Call, job: JobLink): Promise<Outcome> =>
    (await job.begin(version)) ? next(call) : storeAway();

  return (call) => (call.job && !call.parent && !call.op ? kept(call, call.job) : next(call));
};
