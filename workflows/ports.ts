import type { MeshError, Outcome } from '../contracts/answer.js';
import type { JsonObject } from '../contracts/json.js';
import type { StepCall } from '../contracts/workflow.js';

export interface StepRequest extends StepCall {
  /** Unique within a run, such as `pages[3].fetch` or `refund.undo`. */
  label: string;
  /** An `undo` is neither cancelled nor held to the deadline. An `undoable` call is not aborted. */
  kind: 'plain' | 'undoable' | 'undo';
  isCancelled(): boolean;
}

export interface StepResult {
  outcome: Outcome;
  /** `unknown`: it started, and nobody heard how it ended. */
  effect: 'none' | 'possible' | 'unknown';
  /** The failure is not the last word: it may pass, or the call may even be under way elsewhere. */
  pending?: 'passing' | 'unsure';
}

/** What each call came to, so that another router can take a run over. It fails if it is away. */
export interface Journal {
  get(label: string): Promise<Outcome<StepResult | undefined>>;
  /** The first result under a label stands, and is given back. */
  put(label: string, result: StepResult): Promise<Outcome<StepResult>>;
}

/** All that a run needs from outside. */
export interface Ports {
  invoke(request: StepRequest): Promise<StepResult>;
  journal?: Journal;
  /** It is a job, which can stop and go on later. */
  mayWait?: boolean;
  isCancelled(): boolean;
  isPastDeadline(): boolean;
  /** Aborts the calls in flight whose requests have come to say that they are cancelled. */
  abort(): void;
  /** Learns the result of each step that is not inside a `for_each`. */
  onResult?(id: string, result: unknown): Promise<void> | undefined;
  /** Learns of each call, with the input as the workflow gave it. */
  onCall?(label: string, call: RecordedCall): void;
}

export interface RecordedCall {
  skill: string;
  input: unknown;
  output?: unknown;
  error?: MeshError;
  /** It may have had its effect, which the error alone does not always tell. */
  unknown?: true;
}

/** What templates and conditions can read. */
export type Scope = { input: unknown; user: JsonObject; task: JsonObject } & JsonObject;

export interface Ending {
  outcome: Outcome;
  hadEffect: boolean;
  /** It has stopped short of its end, and the same journal lets it go on. */
  isUnfinished: boolean;
}
