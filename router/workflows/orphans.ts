import { setTimeout as delay } from 'node:timers/promises';
import { remainingIn } from '../../contracts/messages/effect.js';
import { steadyNow } from '../../util/clock.js';
import type { Jobs } from '../jobs/jobs.js';
import { LEASE_MS, RESUME_MS, type RunRecord } from './run-record.js';
import type { RunWatch, Seen } from './run-watch.js';
import { givenUp, Takeover, type TakeoverNeeds } from './takeover.js';

const LOOK_MS = 1000;
const MOST_AT_ONCE = 1000;

/** Of the runs that are on record only for steps with no undo, and whose callers were told. */
const MOST_MINOR = 1000;
const MINOR_LASTS_MS = 24 * 60 * 60 * 1000;

const isMinor = ({ state, orphaned, counts }: RunRecord) =>
  state === 'left' && !orphaned && remainingIn(counts) === counts.no_undo;

const patienceFor = ({ state, repeat, resume_ms = RESUME_MS }: RunRecord) =>
  state === 'running' && repeat === 'resumes' ? resume_ms : LEASE_MS;

/** Takes over the runs whose holders have gone silent, until the router stops. */
export async function adoptOrphans(
  watch: RunWatch,
  services: TakeoverNeeds & { jobs: Pick<Jobs, 'store'> },
): Promise<void> {
  const { runs, jobs } = services;
  let adopted = 0;

  /** The job's worker resumes its run, however long it waits. */
  async function belongsToJob({ state, job_id }: RunRecord): Promise<boolean> {
    if (state !== 'running' || !job_id) return false;

    const stored = await jobs.store.get(job_id);
    return !stored || (stored.value !== undefined && stored.value.state !== 'done');
  }

  async function adopt(seen: Seen): Promise<void> {
    const { record } = seen;
    seen.quietSince = performance.now();

    if (record.state === 'ended') return void (await runs.store.purge(record.run_id));
    if (await belongsToJob(record)) return;

    const isUnchanged = (known?: RunRecord) =>
      known?.holder === record.holder && known.at === record.at && known.state === record.state;
    const taken = await runs.take(record.run_id, (known) =>
      isUnchanged(known) ? givenUp(record) : undefined,
    );

    const takeover = taken?.lease && (await Takeover.of(taken.lease, record, services));
    await takeover?.finish({ isAdopted: record.state === 'running' });
  }

  async function dropOldMinor(): Promise<void> {
    const minor = watch.remaining.filter(isMinor);

    for (const [index, { run_id, at }] of minor.entries()) {
      const isOld = index < minor.length - MOST_MINOR || steadyNow() - at > MINOR_LASTS_MS;
      if (isOld) await runs.store.purge(run_id);
    }
  }

  while (!runs.stopping.aborted) {
    if (await watch.refresh()) {
      for (const seen of watch.all) {
        const isSilent = performance.now() - seen.quietSince > patienceFor(seen.record);
        if (seen.record.state === 'left' || !isSilent || adopted >= MOST_AT_ONCE) continue;

        adopted++;
        runs.inBackground(adopt(seen).finally(() => adopted--));
      }
      await dropOldMinor();
    }
    await delay(LOOK_MS, undefined, { signal: runs.stopping }).catch(() => {});
  }
}
