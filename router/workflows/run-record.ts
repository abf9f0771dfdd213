import type { MeshError } from '../../contracts/answer.js';
import type { WorkflowRun } from '../../contracts/messages/effect.js';
import { sha256 } from '../../util/json.js';
import type { Effect } from '../../workflows/effects.js';
import type { Origin } from '../context/task-access.js';
import type { WithQuotes } from '../secrets/quotes.js';
import type { SecretTexts } from '../secrets/secrets.js';

/** Nothing here expires. A run is purged once none of its effects is left to deal with. */
export const RUN_STORE = { name: 'skillmesh_runs' } as const;

/** A run's holder writes its record this often, and loses the run after `LEASE_MS` of silence. */
export const RENEW_MS = 2000;
export const LEASE_MS = 8000;

/** A run under an idempotency key is left alone this long, so that its caller can resume it. */
export const RESUME_MS = 30_000;

/** How long a write of a run or an effect waits for the store. */
export const STORING_MS = 5000;

/** A run of a workflow, from just before its first effect. Each of its effects has a key beside it. */
export interface RunRecord extends Omit<WorkflowRun, 'error_code'> {
  /** Only a run that is `running` can be resumed, and none ever becomes so again. */
  state: 'running' | 'undoing' | 'left' | 'ended';
  /** Only the holder may send a step or an undo. */
  holder: string;
  /** How many holders it has had. An earlier one cannot overwrite a later one's effects. */
  generation: number;
  /** When a holder last wrote, on its wall clock. */
  at: number;
  owner: string;
  groups?: string[];
  session_id?: string;
  task_id?: string;
  /** If the run writes its steps' results to the task: their ids, and what it saw of them at first. */
  results?: { ids: string[]; origin: Origin };
  /** What its undos may hold of the user zone. */
  secrets?: SecretTexts;
  /** The policies whose masks hold for the records of its undos. */
  masks?: string[];
  hasJournal: boolean;
  /** What may follow if its router dies: its caller resumes it, runs it anew, or does neither. */
  repeat: 'resumes' | 'runs_anew' | 'none';
  /** How long it is left alone for a repeat, if that is not `RESUME_MS`. */
  resume_ms?: number;
  error?: Pick<MeshError, 'code' | 'message'>;
  hasSucceeded?: boolean;
}

export type EffectRecord = WithQuotes<Effect> & { generation: number };

export const EVERY_RUN = '*.run.record';
export const runKey = (runId: string) => `${runId}.run.record`;
export const snapshotKey = (runId: string) => `${runId}.run.snapshot`;
export const effectsOf = (runId: string) => `${runId}.effect.*`;
export const effectKey = (runId: string, label: string) =>
  `${runId}.effect.${sha256(label).slice(0, 24)}`;

export function shownRun(record: RunRecord): WorkflowRun {
  const { run_id, skill, version, agent, user, trace_id, job_id, started_at, orphaned, counts } =
    record;
  const error_code = record.error?.code;
  return {
    run_id,
    skill,
    version,
    agent,
    user,
    trace_id,
    job_id,
    started_at,
    error_code,
    orphaned,
    counts,
  };
}
