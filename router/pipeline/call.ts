import type { Logger } from '../../bus/logger.js';
import type { Invocation } from '../../contracts/agent-messages.js';
import type { Answer, Failure, Outcome, Warning } from '../../contracts/answer.js';
import type { Emit } from '../../contracts/events.js';
import type { Runner } from '../fleet/fleet.js';
import type { Rates } from '../limits/rates.js';
import type { Resolver } from '../registry/resolver.js';
import type { Skill } from '../registry/skill.js';
import type { Access } from '../teams/access.js';
import type { Rights } from '../teams/rights.js';

/** One call on its way through the pipeline. Stages fill in what they learn. */
export interface Call {
  readonly callId: string;
  readonly traceId: string;
  /** For a nested call, the agent whose call led to it. */
  readonly agent: string;
  /** For a nested call, those of the calling skill's owner. */
  readonly rights: Rights;
  readonly parent: Call | undefined;
  /** How many calls wait on this one. */
  readonly depth: number;
  /** For a request that is refused, this holds only what could be read of it. */
  readonly request: Invocation;
  readonly refusal: Failure | undefined;
  readonly input: unknown;
  readonly warnings: Warning[];
  /** Times are on the `performance.now()` clock. */
  readonly startedAt: number;
  deadline: number;
  skill: Skill | undefined;
  /** The runner of each attempt so far. */
  readonly runners: Runner[];
  /** Whether the skill's code may have run in the latest attempt. */
  started: boolean;
}

export interface EndedCall {
  call: Call;
  answer: Answer;
  /** As the caller sent it, in canonical JSON. */
  input: string;
  outputSize: number;
}

export type Handler = (call: Call) => Promise<Outcome>;

/** All that a stage may use. None of it is a connection. */
export interface Services {
  resolver: Pick<Resolver, 'findLive' | 'record'>;
  access: Pick<Access, 'refusal' | 'resolve'>;
  rates: Pick<Rates, 'take'>;
  /** Gives the registry a last chance to learn of a skill before a call is refused. */
  lookAgain(found: () => boolean, deadline: number): Promise<void>;
  dispatch(call: Call, skill: Skill): Promise<Outcome>;
  record(ended: EndedCall): void;
  emit: Emit;
  log: Logger;
  limits: { readonly maxPayload: number };
}

/** Built once for each version of a skill. A stage that the skill does not use returns `next`. */
export type Stage = (next: Handler, skill: Skill, services: Services) => Handler;

export const timeLeft = (call: Call): number => Math.floor(call.deadline - performance.now());

/** From the agent's own call down to this one. */
export const lineOf = (call: Call): Call[] =>
  call.parent ? [...lineOf(call.parent), call] : [call];

/** The fields that every event about a call has. */
export const aboutCall = (call: Call) => ({
  trace_id: call.traceId,
  call_id: call.callId,
  parent_call_id: call.parent?.callId,
  agent: call.agent,
  skill: call.skill?.manifest.name,
  version: call.skill?.manifest.version,
  runner_id: call.runners.at(-1)?.record.runner_id,
});
