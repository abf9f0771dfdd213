import type { Answer, Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Invocation } from '../../contracts/messages/agent.js';
import type { Samples } from '../../contracts/messages/profile.js';
import type { RunRequest, RunResult } from '../../contracts/messages/runner.js';
import type { JsonObject } from '../../util/json.js';
import type { Report } from '../calls/meter.js';
import type { CodeFile } from '../code/load-code.js';
import type { FieldProblem } from '../code/skill-code.js';

/**
 * A runner and its child speak JSON Lines on this descriptor, which leaves stdout to the skill.
 * Calls and results are those of `skill.run`. When the runner closes it, the child tears down.
 */
export const CHANNEL_FD = 3;

export const PULSE_MS = 50;

/** The first message to a child that hosts one skill. */
export interface Start extends CodeFile {
  op: 'start';
  name: string;
  /** Resolved. It travels here, since a command line is public. */
  config: JsonObject;
  log_level: string;
  report_files: boolean;
  /**
   * If true, the child runs one call at a time, and answers an aborted call only once its work has
   * ended.
   */
  exclusive: boolean;
  /**
   * If true, a Node child sends a pulse every `PULSE_MS` to show that its event loop is not
   * blocked.
   */
  pulse?: boolean;
}

/** The first message to a child that hosts a file of many. It reports each as `exported`, then is `ready`. */
export interface Open extends Pick<Start, 'file' | 'log_level' | 'report_files'> {
  op: 'open';
}

/** Sets up one skill of an open file. Its messages, such as `ready` and `log`, carry the `key`. */
export interface Setup extends Pick<Start, 'name' | 'config'> {
  op: 'setup';
  label: string;
  /** `name@version` */
  key: string;
}

export interface ExportedSkill {
  label: string;
  /** A Python child gives the author's plain JSON, which the runner checks and completes. */
  manifest: Outcome<Manifest>;
}

export type ToChild =
  | Start
  | Open
  | Setup
  | { op: 'teardown'; key: string }
  /** A Python child begins no function after `begin_by`, a time as `Date.now` gives it, without a `permit`. */
  | (RunRequest & { begin_by?: number })
  | { op: 'abort'; id: string; timed_out: boolean }
  /** To an `invoke`, a `parsed` or a `permit`, which take their ids from one series. */
  | { op: 'answer'; id: number; answer: Answer | Outcome }
  | { op: 'sample'; duration_ms: number };

export type FromChild =
  | (RunResult & { op?: undefined })
  | { op: 'exported'; skill: ExportedSkill }
  | { op: 'ready'; key?: string }
  | { op: 'pulse' }
  /** A Python child's event loop has long been blocked, so new calls are to go to another process. */
  | { op: 'stuck' }
  /** This request waits for a thread or the loop, and will not begin without a `permit`. */
  | { op: 'queued'; id: string }
  /** Asks whether the request `parent` may still begin. The answer's data is a new `{ begin_by }`. */
  | { op: 'permit'; id: number; parent: string }
  | { op: 'failed'; message: string; stack: string; key?: string }
  /** What a Python skill's `check` found. The runner words it, as it does for any other. */
  | { op: 'refused'; id: string; problems: FieldProblem[] }
  | { op: 'log'; line: JsonObject; key?: string }
  | { op: 'count'; name: string; by: number; key?: string }
  | { op: 'progress'; id: string; progress: JsonObject }
  | { op: 'report'; id: string; report: Report }
  | { op: 'sampled'; outcome: Outcome<Samples> }
  | { op: 'files'; files: string[] }
  | { op: 'invoke'; id: number; parent: string; invocation: Invocation }
  /**
   * What parsing has made of the input of the `guarded` request `parent`. The skill starts only if
   * the answer is `ok`. Otherwise the answer's error is the result, with `started: false`.
   */
  | { op: 'parsed'; id: number; parent: string; input: unknown };
