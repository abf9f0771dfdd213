import { type Static, Type } from '@sinclair/typebox';
import { EffectReport, MeshError, Warning } from '../answer.js';
import { Label, OneOf, SkillName, Timeout, Token, Version } from '../fields.js';
import { MAX_NESTING, PROTOCOL } from '../limits.js';
import { Via } from './agent.js';
import { CallContext } from './context.js';
import { Progress } from './job.js';
import { Usage } from './usage.js';

const Count = Type.Integer({ minimum: 0 });

export const SkillRef = Type.Object({ name: SkillName, version: Version });
export type SkillRef = Static<typeof SkillRef>;

export const Announcement = Type.Object({
  protocol: Type.Literal(PROTOCOL),
  runner_id: Token,
  skills: Type.Array(Type.Unknown({ description: 'A manifest. Each is judged alone.' })),
  withdraw: Type.Optional(Type.Array(SkillRef)),
  capacity: Type.Optional(Type.Integer({ minimum: 1 })),
  features: Type.Optional(Type.Array(Label, { maxItems: 32 })),
  staged: Type.Optional(Type.Boolean({ description: 'New versions among these get no traffic.' })),
  was_staged: Type.Optional(
    Type.Array(SkillRef, {
      description:
        'The versions that a router last reported as staged. They stay staged if the registry is lost.',
    }),
  ),
  revise: Type.Optional(
    Type.Boolean({
      description: 'For development: these replace what the same workspace registered, and serve.',
    }),
  ),
  workspace: Type.Optional(Token),
  public_key: Type.Optional(
    Type.String({
      pattern: '^[\\w-]{43}$',
      description: "An X25519 key in base64url, to which routers seal users' tokens.",
    }),
  ),
});
export type Announcement = Static<typeof Announcement>;

export const AnnounceResult = Type.Object({
  accepted: Type.Array(
    Type.Object({
      ...SkillRef.properties,
      staged: Type.Optional(Type.String({ description: 'Why it gets no traffic.' })),
      reviewed: Type.Optional(
        Type.Unknown({
          description: 'For a hosted MCP tool or an imported skill: the manifest that serves.',
        }),
      ),
    }),
  ),
  rejected: Type.Array(
    Type.Object({ name: Type.String(), version: Type.String(), error: MeshError }),
  ),
});
export type AnnounceResult = Static<typeof AnnounceResult>;

export const Heartbeat = Type.Object({
  runner_id: Token,
  state: OneOf('ready', 'draining', 'left'),
  seq: Type.Optional(Count),
  clock_ms: Type.Optional(Type.Number({ description: "The runner's monotonic clock." })),
  in_flight: Type.Optional(Count),
  skills: Type.Optional(
    Type.Integer({
      description:
        'How many skills were accepted. A router that knows fewer asks the runner to announce again.',
    }),
  ),
});
export type Heartbeat = Static<typeof Heartbeat>;

export const RunRequest = Type.Object({
  id: Label,
  op: Type.Optional(OneOf('dry_run', 'compensate', 'cancel', 'status', 'profile')),
  of: Type.Optional(
    Type.String({ description: 'The id of the request that cancel or status is about.' }),
  ),
  age_ms: Type.Optional(
    Type.Number({ description: 'For status: how long ago the request in question was sent.' }),
  ),
  keep: Type.Optional(Type.Boolean({ description: 'A router may ask for its status later.' })),
  progress: Type.Optional(Type.Boolean({ description: 'It is a job, whose progress is wanted.' })),
  isolate: Type.Optional(Type.Boolean({ description: 'Its input may bring a process down.' })),
  call_id: Label,
  trace_id: Label,
  traceparent: Type.Optional(Type.String({ description: "The one in the agent's own request." })),
  skill: SkillName,
  version: Type.String(),
  input: Type.Unknown(),
  timeout_ms: Timeout,
  start_by: Type.Optional(
    Type.Number({
      description: 'Once `clock_ms` reaches this value, the call may start only with a new permit.',
    }),
  ),
  attempt: Type.Integer({ minimum: 1 }),
  /** Derived from both the caller and its key, so two callers' keys never collide. */
  idempotency_key: Type.Optional(Label),
  credential: Type.Optional(
    Type.String({ description: "The user's token, as a JWE for the runner's public_key." }),
  ),
  guarded: Type.Optional(
    Type.Boolean({ description: 'If parsing changes the input, the router must see it again.' }),
  ),
  context: Type.Optional(CallContext),
  via: Type.Optional(Via),
  in_doubt: Type.Optional(
    Type.Boolean({ description: 'For an imported skill: its own mesh may have run this call.' }),
  ),
  depth: Type.Optional(
    Type.Integer({
      minimum: 0,
      maximum: MAX_NESTING,
      description: 'How deeply it is nested: the number of calls that wait for it.',
    }),
  ),
});
export type RunRequest = Static<typeof RunRequest>;

export const PermitRequest = Type.Object({ id: Label, may_start: Type.Literal(true) });

export const Permit = Type.Object({
  start_within_ms: Type.Number({ description: 'Counted from when the runner asked.' }),
  timeout_ms: Timeout,
});
export type Permit = Static<typeof Permit>;

export const ParsedInput = Type.Object({ id: Label, parsed_input: Type.Unknown() });

export const RenewalRequest = Type.Object({ id: Label, renew_credential: Type.Literal(true) });

export const RenewedCredential = Type.Object({ credential: Type.String() });
export type RenewedCredential = Static<typeof RenewedCredential>;

const resultFields = {
  context: Type.Optional(CallContext),
  id: Label,
  warnings: Type.Optional(Type.Array(Warning, { maxItems: 32 })),
  usage: Type.Optional(Usage),
  queued_ms: Type.Optional(
    Type.Number({ description: 'How long it waited in the runner before the skill began.' }),
  ),
};

export const RunResult = Type.Union([
  Type.Object({ ok: Type.Literal(true), data: Type.Optional(Type.Unknown()), ...resultFields }),
  Type.Object({
    ok: Type.Literal(false),
    error: Type.Composite([
      Type.Pick(MeshError, ['code', 'message']),
      Type.Partial(Type.Omit(MeshError, ['code', 'message'])),
    ]),
    started: Type.Optional(
      Type.Boolean({ description: 'False promises that the call had no effect at all.' }),
    ),
    /** For an imported skill, as its own mesh has reported them. */
    effect: Type.Optional(EffectReport.properties.effect),
    unfinished: Type.Optional(EffectReport.properties.unfinished),
    ...resultFields,
  }),
]);
export type RunResult = Static<typeof RunResult>;

export const RunProgress = Type.Object({ id: Label, progress: Progress });
