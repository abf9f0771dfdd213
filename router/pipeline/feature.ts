import type { Failure, Outcome } from '../../contracts/answer.js';
import type { RunRequest } from '../../contracts/messages/runner.js';
import type { Skill } from '../registry/skill.js';
import { Attachment } from './attachment.js';
import { type Call, primaryOf } from './call.js';
import { crashed, notStarted, type Result } from './result.js';

type MaybePromise<Value> = Value | Promise<Value>;

/** Takes a call through some features, and then to a runner. */
export type Handler = (call: Call) => MaybePromise<Result>;

/** One rule or service of the router, such as the cache or approvals. `features.ts` lists them all. */
export interface Feature<Needs = never> {
  readonly name: string;
  /** False if it stores, spends or counts something that real calls depend on. */
  readonly inShadows: boolean;
  /** Whether `testSkill` has it. It can then need nothing of a mesh. */
  readonly inTests: boolean;
  /**
   * Called once for each version of a skill, and again when its policies change. Gives undefined if
   * that version does not use the feature.
   */
  phasesFor(skill: Skill, needs: Needs): Phases | undefined;
}

/** What a feature does to a call. A phase gives a promise only if it has to wait. */
export interface Phases {
  /** Asked when the call reaches the feature. If it says no, this feature is skipped. */
  appliesTo?(call: Call): unknown;
  /** Gives an outcome that ends the call here, a changed call to go on with, or nothing. */
  admit?(call: Call): MaybePromise<Outcome | Call | undefined>;
  /**
   * Has the last word on each request, once a runner is chosen. It is also asked about the requests
   * of the call's fallback, if the feature comes before `fallback`.
   */
  beforeSend?(call: Call, sending: Sending): MaybePromise<Failure | undefined>;
  /** Sees the result of each of the call's own requests, or of its workflow, and may replace it. */
  afterAttempt?(result: Result): Result | undefined;
  /** Sees the result of the features after it, and may replace it. It runs if `admit` let the call pass. */
  settle?(result: Result, call: Call): MaybePromise<Result | undefined>;
  /** For a feature that repeats or replaces the call: it runs the features after it, by `next`. */
  wrap?(call: Call, next: Handler): MaybePromise<Result>;
}

/** A request that is about to leave. */
export interface Sending {
  /** The call that sends it: the one that the feature saw, or its fallback. */
  readonly call: Call;
  readonly skill: Skill;
  readonly runner: {
    readonly owner: string;
    readonly runner_id: string;
    readonly public_key?: string;
  };
  /** A feature may add to it. */
  readonly request: RunRequest;
}

/** The features that a call has entered, if they have something to say about its attempts. */
const ENTERED = new Attachment<Phases>();

function withSettle(settle: NonNullable<Phases['settle']>, next: Handler): Handler {
  return async (call) => {
    let result: Result;

    try {
      result = await next(call);
    } catch (error) {
      // The feature may hold something that it must give back.
      await settle(crashed(call), call);
      throw error;
    }

    const settled = settle(result, call);
    return (settled instanceof Promise ? await settled : settled) ?? result;
  };
}

function withAdmit(admit: NonNullable<Phases['admit']>, next: Handler): Handler {
  const goOn = (call: Call, admitted: Outcome | Call = call) =>
    'ok' in admitted ? notStarted(call, admitted) : next(admitted);

  return (call) => {
    const admitted = admit(call);
    return admitted instanceof Promise
      ? admitted.then((it) => goOn(call, it))
      : goOn(call, admitted);
  };
}

/** Puts one feature in front of those after it. A phase that it lacks costs nothing. */
export function chain(phases: Phases, next: Handler): Handler {
  const { appliesTo, admit, beforeSend, afterAttempt, settle, wrap } = phases;

  const wrapped: Handler = wrap ? (call) => wrap(call, next) : next;
  const settled = settle ? withSettle(settle, wrapped) : wrapped;
  const entered: Handler =
    beforeSend || afterAttempt ? (call) => settled(ENTERED.attach(call, phases)) : settled;
  const admitted = admit ? withAdmit(admit, entered) : entered;

  return appliesTo ? (call) => (appliesTo(call) ? admitted(call) : next(call)) : admitted;
}

async function askInTurn(call: Call, sending: Sending): Promise<Failure | undefined> {
  for (const phases of ENTERED.allOf(call)) {
    const refusal = await phases.beforeSend?.(call, sending);
    if (refusal) return refusal;
  }

  const primary = primaryOf(call);
  return primary && askInTurn(primary, sending);
}

/** Asks the call's features, from the last to the first, until one refuses. Undefined if none needs asking. */
export function beforeSend(sending: Sending): Promise<Failure | undefined> | undefined {
  const { call } = sending;
  const isAsked = call.isFallback || ENTERED.allOf(call).some((it) => it.beforeSend);
  return isAsked ? askInTurn(call, sending) : undefined;
}

/** Shows an attempt's result to the call's features, from the last to the first. */
export function afterAttempt(result: Result): Result {
  let latest = result;
  for (const phases of ENTERED.allOf(result.call)) latest = phases.afterAttempt?.(latest) ?? latest;
  return latest;
}
