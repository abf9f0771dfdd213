export interface CheckResult {
  kind: 'setup' | 'example' | 'recording' | 'bad_input';
  name: string;
  /** `unproven`: nothing went wrong, but what was to be shown could not be run. */
  status: 'passed' | 'failed' | 'unproven';
  detail?: string;
  /** Where the skill crashed, if it did. */
  stack?: string;
}

export type Judgement = Pick<CheckResult, 'status' | 'detail'>;

export interface SkillReport {
  /** The skill's folder, or `FILE#NAME` for one in a file of many. */
  dir: string;
  /** `name@version`, unless the manifest could not be read. */
  skill?: string;
  checks: CheckResult[];
}
