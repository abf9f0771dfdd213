import type { Answer, EffectReport, Failure, Outcome, Warning } from '../contracts/answer.js';
import type { Manifest } from '../contracts/manifest/manifest.js';
import type { Invocation } from '../contracts/messages/agent.js';
import type { CallContext } from '../contracts/messages/context.js';
import type { Progress } from '../contracts/messages/job.js';
import type { Samples } from '../contracts/messages/profile.js';
import type { RenewedCredential, RunRequest } from '../contracts/messages/runner.js';
import type { Usage } from '../contracts/messages/usage.js';
import type { Logger } from '../platform/logger.js';
import type { Report } from './calls/meter.js';

/** How long a skill may take to load and set up, and to tear down. */
export const START_MS = 120_000;
export const TEARDOWN_MS = 5000;

/** A failure with `started: false` promises that the call had no effect. */
type Failed = Failure & { started?: false } & Partial<Pick<EffectReport, 'effect' | 'unfinished'>>;

export type Verdict = (Outcome | Failed) & {
  warnings?: Warning[];
  context?: CallContext;
  usage?: Usage;
  queued_ms?: number;
};

export const unstarted = (failed: Failure): Verdict => ({ ...failed, started: false });

/** A call in progress. */
export interface Run {
  readonly request: RunRequest;
  /** Whether the deadline has passed, or the call was cancelled. Far cheaper than asking `signal`. */
  readonly aborted: boolean;
  readonly signal: AbortSignal;
  /** Makes a nested call. Never rejects. */
  invoke(invocation: Invocation): Promise<Answer>;
  progress(progress: Progress): void;
  report(report: Report): void;
  /** Gets a `credential` in place of the request's, once the service has refused that. Never rejects. */
  renewCredential(): Promise<Outcome<RenewedCredential>>;
  /**
   * For a `guarded` request: shows the router the JSON form of what parsing has changed in the
   * input. The skill may start only after a success. Never rejects.
   */
  showParsed(parsed: unknown): Promise<Outcome>;
  /** Waits for room to run. A call that is aborted meanwhile never started. */
  queue<Seat>(seat: Promise<Seat>): Promise<Seat>;
  /**
   * Calls `start` only at a moment when the router cannot have given up on the call. `start` must
   * begin the work at once.
   */
  begin(start: () => Promise<Verdict>): Promise<Verdict>;
}

/** Runs one version of one skill, wherever its code lives. */
export interface Host {
  readonly manifest: Manifest;
  /** Loads and sets up the skill, or rejects with the cause. `run` does so itself if need be. */
  start(): Promise<void>;
  /** Samples the process that runs the skill's code, if the runner has it. Never rejects. */
  profile?(durationMs: number): Promise<Outcome<Samples>>;
  /** Never rejects. */
  run(run: Run): Promise<Verdict>;
  close(): Promise<void>;
  readonly numbering?: Numbering;
}

/**
 * Finds the version number for a skill that has none of its own, such as an MCP tool, by trying
 * numbers against the registry.
 */
export interface Numbering {
  /**
   * Called if the number belongs to another manifest. Moves to the next number, or returns false if
   * none is left.
   */
  next(): boolean;
  /**
   * Called once the registry has given its final answer. `reviewed` is a manifest to host beside
   * this one.
   */
  settle(reviewed?: unknown): void;
}

export interface HostServices {
  /** Already bound to the skill's name and version. */
  log: Logger;
  /** Counts on one of the skill's own metrics. */
  count(name: string, by: number): void;
  /**
   * Is told which of the user's files the code imports. It is set only when edits are watched for.
   */
  onFiles?(files: string[]): void;
}
