import { type Static, type TProperties, Type } from '@sinclair/typebox';
import { Code, OneOf, Time } from '../fields.js';
import { Slo } from '../manifest/slo.js';
import { Promotion, SkillState } from './admin.js';
import { WorkflowRun } from './effect.js';
import { Candidate, FindMode } from './find.js';
import { Evidence, Rollback, Rollout } from './rollout.js';
import { Usage } from './usage.js';

const event = <Name extends string, Fields extends TProperties>(type: Name, fields: Fields) =>
  Type.Object({
    id: Type.String(),
    type: Type.Literal(type),
    time: Time,
    ...fields,
  });

const ofCaller = {
  agent: Type.String(),
  user: Type.Optional(Type.String({ description: "The id in the agent's on_behalf_of." })),
};

const ofCall = {
  trace_id: Type.String(),
  traceparent: Type.Optional(Type.String({ description: "The one in the agent's own request." })),
  call_id: Type.String(),
  parent_call_id: Type.Optional(Type.String()),
  step: Type.Optional(Type.String({ description: "Its place in its parent's workflow." })),
  ...ofCaller,
  skill: Type.Optional(Type.String()),
  version: Type.Optional(Type.String()),
  runner_id: Type.Optional(Type.String()),
};

const Mark = (description: string) => Type.Optional(Type.Boolean({ description }));

// Values, and messages that may quote them, appear only for a skill that has `capture`.
const ofEndedCall = {
  ...ofCall,
  attempts: Type.Integer(),
  duration_ms: Type.Number(),
  input_hash: Type.String(),
  input_size: Type.Integer(),
  output_size: Type.Integer(),
  dry_run: Type.Optional(Type.Boolean()),
  decision_id: Type.Optional(Type.String()),
  warnings: Type.Optional(Type.Array(Code)),
  job_id: Type.Optional(Type.String()),
  queued: Mark('It only queued its job. Another call with this job_id does the work.'),
  cached: Mark('The answer came from the cache.'),
  fallback: Mark('It stood in for its parent.'),
  endpoint: Mark('The skill is an HTTP service.'),
  breaker: Type.Optional(
    Type.Union([Type.Literal('skill'), Type.Literal('upstream')], {
      description: 'Set if the call met an open breaker: whose failures had opened it.',
    }),
  ),
  policies: Type.Optional(Type.Array(Type.String(), { description: 'The policies that acted.' })),
  refused_by: Type.Optional(Type.String({ description: 'The policy that refused the call.' })),
  hook_of: Type.Optional(
    Type.String({ description: 'The policy that made it, to judge its parent.' }),
  ),
  waited_ms: Type.Optional(
    Type.Number({ description: 'How long the call waited before it reached a runner.' }),
  ),
  usage: Type.Optional(Usage),
  slo: Type.Optional(Slo),
  input: Type.Optional(Type.Unknown()),
  output: Type.Optional(Type.Unknown()),
};

const ofRunner = { runner_id: Type.String(), owner: Type.String() };
const ofVersion = { skill: Type.String(), version: Type.String() };
const ofSkill = { ...ofVersion, ...ofRunner };

const ofAgentsWork = { trace_id: Type.String(), ...ofCaller, skill: Type.String() };
const ofApproval = { ...ofAgentsWork, approval_id: Type.String() };
const ofJob = { ...ofAgentsWork, job_id: Type.String() };

const { started_at: _started, ...ofRun } = WorkflowRun.properties;
const ofRunsEffects = {
  run_id: Type.String(),
  skill: Type.String(),
  trace_id: Type.String(),
  step: Type.Optional(Type.String()),
  count: Type.Integer(),
};

const ofDecision = {
  decision_id: Type.String(),
  ...ofCaller,
  trace_id: Type.Optional(Type.String()),
};

const ofGrant = { credential: Type.String(), ...ofCaller };

export const EVENTS = [
  event('call.completed', ofEndedCall),
  event('call.failed', {
    ...ofEndedCall,
    error_code: Code,
    key_id: Type.Optional(Type.String()),
    bad_fields: Type.Optional(Type.Array(Type.String())),
    bad_kinds: Type.Optional(
      Type.Array(Type.String(), { description: 'What is wrong with each of bad_fields.' }),
    ),
    message: Type.Optional(Type.String()),
  }),
  event('call.retried', {
    ...ofCall,
    attempt: Type.Integer(),
    error_code: Code,
    pause_ms: Type.Optional(Type.Integer({ description: 'Until the next attempt.' })),
  }),
  event('call.settled', { key_id: Type.String(), skill: Type.String(), outcome: Type.String() }),
  event('breaker.opened', { ...ofVersion, cause: OneOf('failures', 'timeouts', 'probe') }),
  event('breaker.closed', ofVersion),
  event('approval.requested', { ...ofApproval, call_id: Type.Optional(Type.String()) }),
  event('approval.approved', { ...ofApproval, approver: Type.String() }),
  event('approval.denied', { ...ofApproval, approver: Type.String() }),
  event('approval.withdrawn', ofApproval),
  event('job.queued', ofJob),
  event('job.done', { ...ofJob, error_code: Type.Optional(Code) }),
  event('workflow.effects_remain', { ...ofRun, remaining: Type.Integer() }),
  event('workflow.retried', ofRunsEffects),
  event('workflow.dismissed', ofRunsEffects),
  event('workflow.cleared', ofRun),
  event('route.decided', {
    ...ofDecision,
    mode: FindMode,
    candidates: Type.Array(Candidate),
    duration_ms: Type.Number(),
    query: Type.Optional(Type.String({ description: 'Only where mesh.yaml says to keep it.' })),
  }),
  event('route.feedback', {
    ...ofDecision,
    skill: Type.Optional(Type.String()),
    helpful: Type.Boolean(),
  }),
  event('context.changed', {
    ...ofCaller,
    zone: OneOf('user', 'task'),
    zone_id: Type.String({ description: 'The session_id or the task_id.' }),
    keys: Type.Array(Type.String()),
    revision: Type.Integer(),
    writer: Type.String({ description: 'The agent or skill that made the write.' }),
    ended: Type.Optional(Type.Boolean()),
    trace_id: Type.Optional(Type.String()),
    call_id: Type.Optional(Type.String()),
  }),
  event('skill.crashed', {
    ...ofCall,
    skill: Type.String(),
    isolated: Type.Boolean({ description: 'Its input ended a child process, and not a runner.' }),
    runners_lost: Type.Array(Type.String(), {
      description: 'The runners that were lost while they ran that input.',
    }),
  }),
  event('skill.registered', ofSkill),
  event('skill.rejected', {
    ...ofSkill,
    skill: Type.Optional(Type.String()),
    error_code: Code,
    message: Type.String(),
  }),
  event('skill.state_changed', {
    skill: Type.String(),
    state: SkillState,
    reason: Type.Optional(Type.String()),
  }),
  event('rollout.started', {
    ...ofVersion,
    mode: Rollout.properties.mode,
    stable: Type.String(),
    percent: Type.Number(),
  }),
  event('rollout.advanced', { ...ofVersion, percent: Type.Number(), evidence: Evidence }),
  event('rollout.promoted', { ...Promotion.properties, evidence: Type.Optional(Evidence) }),
  event('rollout.rolled_back', { ...Rollback.properties, evidence: Type.Optional(Evidence) }),
  event('mesh.applied', {
    added: Type.Integer(),
    changed: Type.Integer(),
    removed: Type.Integer(),
  }),
  event('credential.granted', ofGrant),
  event('credential.revoked', { ...ofGrant, by: OneOf('holder', 'operator', 'provider') }),
  event('store.filling', { store: Type.String() }),
  event('quota.filling', { store: Type.String(), agent: Type.String() }),
  event('store.full', { store: Type.String() }),
  event('quota.exceeded', { store: Type.String(), agent: Type.String() }),
  event('runner.joined', ofRunner),
  event('runner.health', { ...ofRunner, state: OneOf('ready', 'draining') }),
  event('runner.left', ofRunner),
  event('runner.lost', ofRunner),
] as const;

export const EVENT_TYPES = EVENTS.map((it) => it.properties.type.const);

export type MeshEvent = Static<(typeof EVENTS)[number]>;

export type EventOf<Name extends MeshEvent['type']> = Extract<MeshEvent, { type: Name }>;

export type CallEvent = EventOf<'call.completed' | 'call.failed'>;

export const isCallEvent = (event: MeshEvent): event is CallEvent =>
  event.type === 'call.completed' || event.type === 'call.failed';

/** The fields by which the events of one request can be found. */
export const ID_FIELDS = ['trace_id', 'call_id', 'decision_id', 'job_id', 'approval_id'] as const;

export type EventIds = Partial<Record<(typeof ID_FIELDS)[number], string>>;

type Unstamped<Event> = Event extends unknown ? Omit<Event, 'id' | 'time'> : never;

/** Records an event. It never throws and never waits. */
export type Emit = (event: Unstamped<MeshEvent>) => void;
