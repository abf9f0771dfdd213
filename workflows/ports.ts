import type { Failure, MeshError, Outcome, Warning } from '../contracts/answer.js';
import type { StepCall } from '../contracts/workflow/workflow.js';
import type { Effects, UndoDraft } from './effects.js';

export interface StepRequest extends StepCall {
  /** Unique within a run, such as `pages[3].fetch` or `refund.undo`. */
  label: string;
  /** An `undo` is neither cancelled nor held to the deadline. An `undoable` call is not aborted. */
  kind: 'plain' | 'undoable' | 'undo';
  /** How to take an `undoable` call back. */
  undo?: UndoDraft;
  /** How many times an operator has retried this undo. Each retry is a new call. */
  retries?: number;
  /** True if a mask has hidden something in an earlier result of the run. */
  followsMasked?: boolean;
  isCancelled(): boolean;
}

export interface StepResult {
  outcome: Outcome;
  /** `unknown`: it started, and nobody heard how it ended. */
  effect: 'none' | 'possible' | 'unknown';
  /**
   * Set if the failure is not final. `passing`: it is temporary. `unsure`: the call may still be
   * running elsewhere.
   */
  pending?: 'passing' | 'unsure';
  /** True if the failed skill is itself a workflow, which reports its own effects. */
  isWorkflow?: true;
  /** True if a mask has hidden something in the outcome. */
  isMasked?: true;
}

/**
 * Stores the result of each call, so that another router can take over a run. Its methods return a
 * failure if the store cannot be reached.
 */
export interface Journal {
  get(label: string): Promise<Outcome<StepResult | undefined>>;
  /** Stores a result unless the label already has one, and returns the stored result. */
  put(label: string, result: StepResult): Promise<Outcome<StepResult>>;
}

/** All that a run needs from outside. */
export interface Ports {
  invoke(request: StepRequest): Promise<StepResult>;
  effects: Effects;
  journal?: Journal;
  /** It is a job, which can stop and go on later. */
  mayWait?: boolean;
  isCancelled(): boolean;
  isPastDeadline(): boolean;
  /** Aborts each call in flight whose request's `isCancelled` now returns true. */
  abort(): void;
  /** Why the caller could not be given this output. The run then fails, and is undone. */
  refuseOutput(data: unknown): Failure | undefined;
  /**
   * Called when undoing begins. `failureNow` gives the run's failure with the undos' progress at
   * that moment.
   */
  onUndo?(failureNow: () => Failure): void;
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

export interface Ending {
  outcome: Outcome;
  warning?: Warning;
  hadEffect: boolean;
  /** True if the run has paused, and can go on later from the same journal. */
  isUnfinished?: boolean;
}
