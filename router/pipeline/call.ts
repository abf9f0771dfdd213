import type { Failure, Warning } from '../../contracts/answer.js';
import type { Invocation } from '../../contracts/messages/agent.js';
import type { CallEvent } from '../../contracts/messages/events.js';
import { traceIdIn } from '../../contracts/messages/trace.js';
import type { Usage } from '../../contracts/messages/usage.js';
import type { User } from '../../contracts/messages/user.js';
import type { ApplyingPolicy } from '../../contracts/policies/policy.js';
import type { JsonValue } from '../../util/json-value.js';
import type { Runner } from '../fleet/fleet.js';
import type { JobLink } from '../jobs/job-link.js';
import type { Skill } from '../registry/skill.js';
import type { Rights } from '../teams/rights.js';
import type { Deadline } from './deadline.js';

/**
 * What is asked, and for whom. A feature never changes a call. It hands a changed copy to the
 * features after it, so those before it, and any other version, still see the original.
 */
export interface Call {
  readonly callId: string;
  readonly traceId: string;
  /** For a nested call, the agent whose call led to it. */
  readonly agent: string;
  /** The person for whom the agent acts. Only this field says so: a skill cannot name another in `request`. */
  readonly user: User | undefined;
  /** For a nested call, those of the calling skill's owner. */
  readonly rights: Rights;
  /** For a request that could not be read, only what identifies it. */
  readonly request: Readonly<Invocation>;
  /** Set if the call was refused on arrival. It still gets an answer and a record. */
  readonly refusal: Failure | undefined;

  /** The call that made this one: a running skill, a workflow, or one that needs its fallback. */
  readonly parent: Call | undefined;
  /** How many calls wait on this one. */
  readonly depth: number;
  /** Its label, if it is a step of its parent's workflow. */
  readonly step: string | undefined;
  readonly isFallback: boolean;
  /** It is a copy of a real call, made to compare versions, and must leave no trace. */
  readonly isShadow: boolean;
  /** The job that it carries out. A job's steps and fallbacks have it too. */
  readonly job: JobLink | undefined;

  /** On the `performance.now()` clock. */
  readonly startedAt: number;
  readonly deadline: Deadline;
  readonly isCancelled: () => boolean;

  /** The version that handles it, once that is chosen. */
  readonly skill: Skill | undefined;
  /** What the runner is asked for, if not to execute. */
  readonly op: 'dry_run' | 'compensate' | undefined;
  /** The input as the caller sent it, with any bound fields filled in. */
  readonly sent: JsonValue;
  /** The input that this version gets: `sent`, mended and with this version's defaults. */
  readonly input: unknown;

  readonly history: History;
  /** Features' own values. Only `Attachment` reads and extends this list. */
  readonly attached: Attached | undefined;
}

export interface Attached {
  readonly key: object;
  readonly value: unknown;
  readonly earlier: Attached | undefined;
}

/**
 * What has happened to a call so far. All copies of a call share one history, so it also
 * serves as the call's identity in a WeakMap.
 */
export class History {
  readonly warnings: Warning[] = [];
  /** The runner of each attempt so far. */
  readonly runners: Runner[] = [];
  /** The runner that has the call now. */
  runningOn: Runner | undefined;
  /** The last runner that refused it for lack of room, as when other routers have filled that runner. */
  turnedAwayBy: Runner | undefined;
  /** The newest copy of the call. If a feature throws, the record takes its version and key from this. */
  latest: Call | undefined;
  /** How long it took to reach a runner, and then waited in it. */
  waitedMs = 0;
  /** Of all its attempts. */
  usage: Usage | undefined;
  /** For a dry run of a skill that policies cover: those that apply. */
  policies: ApplyingPolicy[] | undefined;
  eventFields: Partial<CallEvent> | undefined;

  addToEvent(fields: Partial<CallEvent>): void {
    this.eventFields = { ...this.eventFields, ...fields };
  }
}

/** The fields are spelt out because V8 gives a spread copy a new shape, which slows every reader. */
export function callWith(call: Call, changes: Partial<Call>): Call {
  const copy: Call = {
    callId: call.callId,
    traceId: call.traceId,
    agent: call.agent,
    user: call.user,
    rights: call.rights,
    request: call.request,
    refusal: call.refusal,
    parent: call.parent,
    depth: call.depth,
    step: call.step,
    isFallback: call.isFallback,
    isShadow: call.isShadow,
    job: call.job,
    startedAt: call.startedAt,
    deadline: call.deadline,
    isCancelled: call.isCancelled,
    skill: call.skill,
    op: call.op,
    sent: call.sent,
    input: call.input,
    history: call.history,
    attached: call.attached,
  };
  Object.assign(copy, changes);
  copy.history.latest = copy;
  return copy;
}

export const asDryRun = (call: Call): Call =>
  callWith(call, { op: 'dry_run', request: { ...call.request, dry_run: true } });

/** From the agent's own call down to this one. */
export const ancestryOf = (call: Call): Call[] =>
  call.parent ? [...ancestryOf(call.parent), call] : [call];

/** The call that this one is the fallback of, if it is one. */
export const primaryOf = (call: Call): Call | undefined =>
  call.isFallback ? call.parent : undefined;

/** Whether it is a shadow, or a call that one has led to. */
export const inShadow = ({ isShadow, parent }: Call): boolean =>
  isShadow || (parent !== undefined && inShadow(parent));

/** The agent's own, if it sent one that is valid. */
export function traceparentOf({ parent, request }: Call): string | undefined {
  if (parent) return traceparentOf(parent);
  return traceIdIn(request.traceparent) ? request.traceparent : undefined;
}

/** The hops between meshes that have led to the agent's own call, if any have. */
export const viaOf = ({ parent, request }: Call): string[] | undefined =>
  parent ? viaOf(parent) : request.via;

/** The fields that every event about a call has. */
export const aboutCall = (call: Call) => ({
  trace_id: call.traceId,
  traceparent: traceparentOf(call),
  call_id: call.callId,
  parent_call_id: call.parent?.callId,
  step: call.step,
  agent: call.agent,
  user: call.user?.id,
  skill: call.skill?.manifest.name,
  version: call.skill?.manifest.version,
  runner_id: call.history.runners.at(-1)?.record.runner_id,
});
