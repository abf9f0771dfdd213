import type { Change, Conflict } from './folders/merge.js';
import type { Variable } from './skill/variable.js';

export const STATUSES = [
  'added',
  'updated',
  /** Updated, except for the fields that both sides have changed. */
  'conflict',
  'unchanged',
  /** The person has deleted its folder, so it is not written again. */
  'deleted',
  /** Its operation is gone, and so is its folder. */
  'removed',
  /** Its operation is gone, but its folder has edits. */
  'orphaned',
  'failed',
] as const;

export type Status = (typeof STATUSES)[number];

/** What became of one operation, or of one folder if it has several. */
export interface Result {
  status: Status;
  /** Such as `GET /pets/{id}`. */
  operation: string;
  name?: string;
  dir?: string;
  version?: string;
  changes?: Change[];
  conflicts?: Conflict[];
  /** Why a mesh will stage the new version until it is promoted. */
  staged?: string[];
  warnings?: string[];
  /** Why it failed. */
  cause?: string;
}

export interface ImportReport {
  prefix: string;
  /** How many operations the filters left out. */
  filtered: number;
  skills: Result[];
  variables: Variable[];
}
