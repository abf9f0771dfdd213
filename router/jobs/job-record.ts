import { failure } from '../../contracts/errors.js';
import type { Invocation } from '../../contracts/messages/agent.js';
import type { Job } from '../../contracts/messages/job.js';
import type { User } from '../../contracts/messages/user.js';
import { steadyNow } from '../../util/clock.js';
import type { SnapshotState } from '../context/snapshot.js';
import type { SecretTexts } from '../secrets/secrets.js';

export const JOB_STORE = { name: 'skillmesh_jobs', remembers: true } as const;

/** How long accepting a job may take. */
export const STORING_MS = 10_000;
/** Room for the rest of a record or an item, beside its input or result. */
export const RECORD_BYTES = 1024;

/** What waits in the queue. The job's id is also that of the idempotency key it runs under. */
export interface JobItem {
  job_id: string;
  agent: string;
  user?: User;
  /** For a job that a skill started, whose rights it has. */
  owner?: string;
  request: Invocation;
  /** For a job that an approved call started, the context values that were approved. */
  snapshot?: SnapshotState;
  /** What its input holds of the user zone, which may have ended by the time it runs. */
  secrets?: SecretTexts;
  /** The `bind` that filled its input. Release 0.1.0 did not store this. */
  bind?: Record<string, string>;
}

export interface JobRecord extends Omit<Job, 'created_at' | 'updated_at'> {
  agent: string;
  /** The user's id. */
  user?: string;
  trace_id: string;
  fingerprint: string;
  accepted_at: number;
  /** When its state or progress last changed. */
  changed_at?: number;
  /** The version that it began with, which binds every later run. */
  version?: string;
  /** An attempt may be under way, which its worker must stop. */
  cancelling?: boolean;
  /** How often a run ended without a word from its runner. */
  losses?: number;
  /** A workflow that waits between two steps. Only its worker can end it, by undoing them. */
  begun?: boolean;
}

export const changed = (record: JobRecord, fields: Partial<JobRecord>): JobRecord => ({
  ...record,
  ...fields,
  changed_at: steadyNow(),
});

export const storeAway = () => failure('SKILL_UNAVAILABLE', 'Jobs cannot be reached just now.');
