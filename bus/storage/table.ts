import { JOB_TTL_MS } from '../../contracts/limits.js';

const HOUR_MS = 60 * 60 * 1000;
const DAY_MS = 24 * HOUR_MS;

export interface StoreSpec {
  /** What it holds, as an error names it. */
  holds: string;
  /** Its part of the mesh's room. The weights add up to 100, so the docs give them as percentages. */
  weight: number;
  /** How long an entry outlives its last write. Watchers are not told of an expiry. */
  ttlMs?: number;
  /**
   * Accounts limit the number of streams, so a store may live in the stream of another, whose
   * `ttlMs`, `isLazy` and `isBatched` it then has. Neither can be a `Mirror`, which follows a whole stream.
   */
  livesIn?: string;
  /** A plain stream. All the others are KV buckets. */
  isStream?: true;
  /** It guards no effect and is written often, so it need not be synced before it acknowledges. */
  isLazy?: true;
  /** Calls write to it, so its stream takes atomic batches where the server syncs one as a whole. */
  isBatched?: true;
  /** Requests wait for its entries to change, so its stream republishes a notice of each write. */
  isWatched?: true;
  /** It may hold users' secrets, so a router that has the mesh's secret key encrypts its values. */
  isSealed?: true;
  /** Agents fill it, and each has a quota. This says how room comes back. */
  freedBy?: string;
  /** The section of mesh.yaml that sets its limits, in place of `storage`. */
  section?: 'events' | 'audit';
}

const CONTEXT_ENDS = 'End the sessions and tasks that are finished, or wait until they expire.';
const expiry = (time: string) => `Entries expire after ${time}.`;

const TABLE = {
  // The registry, and what routers share. No agent can add to these, so none can crowd them out.
  skillmesh_meta: { holds: "the stores' format", weight: 0.5 },
  skillmesh_config: { holds: 'mesh.yaml', weight: 1 },
  skillmesh_skills: { holds: 'skills', weight: 1 },
  skillmesh_manifests: { holds: 'manifests', weight: 4 },
  // Expiry clears away the marks that deleted records leave. A live runner's record is rewritten before then.
  skillmesh_runners: { holds: 'runners', weight: 1.75, ttlMs: DAY_MS },
  skillmesh_rollouts: { holds: 'rollouts', weight: 0.75, livesIn: 'skillmesh_meta' },
  skillmesh_breakers: { holds: 'breakers', weight: 0.5 },
  // An hour is longer than the slowest token bucket takes to fill, so one that has expired was full.
  skillmesh_rates: { holds: 'rate limits', weight: 0.25, ttlMs: HOUR_MS, isLazy: true },
  skillmesh_slots: { holds: 'concurrency limits', weight: 0.25, livesIn: 'skillmesh_rates' },
  // Expiry clears away the vectors of texts that are gone. The others are then made once more.
  skillmesh_vectors: { holds: 'embeddings', weight: 1, ttlMs: 90 * DAY_MS, isLazy: true },
  skillmesh_usage: { holds: "agents' usage", weight: 0.25, livesIn: 'skillmesh_jobs' },
  // A year's counts must not expire with the jobs.
  skillmesh_audit_usage: { holds: "agents' audit usage", weight: 0.25, livesIn: 'skillmesh_meta' },
  skillmesh_events: {
    holds: 'events',
    weight: 5,
    ttlMs: 7 * DAY_MS,
    isStream: true,
    isLazy: true,
    section: 'events',
  },

  // What agents make the mesh store.
  // It is not sealed, since its records cannot be rewritten and must outlast any secret key.
  skillmesh_audit: {
    holds: 'audit records',
    weight: 20,
    ttlMs: 365 * DAY_MS,
    isStream: true,
    isBatched: true,
    freedBy: 'Records expire after audit.keep.',
    section: 'audit',
  },
  skillmesh_keys: {
    holds: 'idempotency keys',
    weight: 20,
    ttlMs: DAY_MS,
    isBatched: true,
    isWatched: true,
    isSealed: true,
    freedBy: expiry('24 hours'),
  },
  skillmesh_jobs: {
    holds: 'jobs',
    weight: 9,
    ttlMs: JOB_TTL_MS,
    isBatched: true,
    isWatched: true,
    isSealed: true,
    freedBy: expiry('7 days'),
  },
  skillmesh_queue: {
    holds: 'queued jobs',
    weight: 5,
    isStream: true,
    isBatched: true,
    isSealed: true,
    freedBy: 'Wait for jobs to end, or cancel some.',
  },
  // Two days are longer than any approval lasts, so an expired one can be told from an unknown one.
  skillmesh_approvals: {
    holds: 'approvals',
    weight: 3,
    ttlMs: 2 * DAY_MS,
    isBatched: true,
    isWatched: true,
    isSealed: true,
    freedBy: expiry('48 hours'),
  },
  // They must outlast a run's idempotency key, without which the run cannot go on.
  skillmesh_steps: {
    holds: "workflows' steps",
    weight: 4,
    livesIn: 'skillmesh_approvals',
    isSealed: true,
    freedBy: expiry('48 hours'),
  },
  skillmesh_runs: {
    holds: "workflows' effects",
    weight: 3,
    isBatched: true,
    isSealed: true,
    freedBy: 'An operator can retry or dismiss those that remain with "skillmesh effects".',
  },
  skillmesh_sessions: {
    holds: 'user zones',
    weight: 6,
    isBatched: true,
    isSealed: true,
    freedBy: CONTEXT_ENDS,
  },
  skillmesh_tasks: {
    holds: 'task zones',
    weight: 5,
    isBatched: true,
    isSealed: true,
    freedBy: CONTEXT_ENDS,
  },
  skillmesh_task_calls: {
    holds: 'skill zones',
    weight: 4,
    isLazy: true,
    isSealed: true,
    freedBy: CONTEXT_ENDS,
  },
  // Feedback on a find is accepted for this long.
  skillmesh_decisions: {
    holds: 'finds',
    weight: 1.25,
    ttlMs: HOUR_MS,
    isLazy: true,
    freedBy: expiry('an hour'),
  },
  skillmesh_recent_skills: {
    holds: "sessions' recent skills",
    weight: 0.5,
    livesIn: 'skillmesh_decisions',
    freedBy: expiry('an hour'),
  },
  skillmesh_credentials: {
    holds: "users' credentials",
    weight: 1,
    isSealed: true,
    freedBy: 'Revoke those that are no longer needed with "skillmesh credential revoke".',
  },
  skillmesh_links: {
    holds: 'links to connect accounts',
    weight: 0.25,
    livesIn: 'skillmesh_decisions',
    isSealed: true,
    freedBy: expiry('an hour'),
  },
  skillmesh_lessons: {
    holds: 'judged requests',
    weight: 1.5,
    freedBy: 'An operator can make room with "skillmesh forget".',
  },
} satisfies Record<string, StoreSpec>;

export type StoreName = keyof typeof TABLE;

/** Every store of the mesh. */
export const STORES = new Map(Object.entries(TABLE) as [StoreName, StoreSpec][]);

export const specOf = (name: StoreName): StoreSpec => TABLE[name];

/** How long the entries of a store last, or Infinity. */
export const lifetimeOf = (name: StoreName): number => specOf(hostOf(name)).ttlMs ?? Infinity;

export const hostOf = (name: StoreName) => (specOf(name).livesIn ?? name) as StoreName;

export const streamOf = (name: StoreName) => (specOf(name).isStream ? name : `KV_${name}`);

const GUESTS = [...STORES.keys()].filter((name) => specOf(name).livesIn);

export const guestsOf = (host: StoreName): StoreName[] =>
  GUESTS.filter((name) => specOf(name).livesIn === host);
