import { type Static, Type } from '@sinclair/typebox';
import { SIZE } from '../util/bytes.js';
import { isObject } from '../util/json.js';
import type { Outcome } from './answer.js';
import { failure } from './errors.js';
import { Closed, Label, SkillPattern, Token } from './fields.js';
import { Routing, routingFault } from './manifest/routing.js';
import { policiesFault } from './policies/faults.js';
import { PolicyList } from './policies/policy.js';
import { reader } from './schema/reader.js';
import { Connect, credentialsFault, Upstreams } from './upstream.js';

const Scope = Closed({
  skills: Type.Optional(Type.Array(SkillPattern, { maxItems: 10_000 })),
  tags: Type.Optional(Type.Array(Label, { maxItems: 1000 })),
});
export type Scope = Static<typeof Scope>;

const Agent = Closed({ team: Token, scope: Type.Optional(Scope) });
export type Agent = Static<typeof Agent>;

const AgentName = { ...Token, not: { const: '__proto__' } };

const Agents = Type.Unsafe<Record<string, Agent>>({
  type: 'object',
  propertyNames: AgentName,
  additionalProperties: Agent,
});

const GroupName = { ...Label, not: { const: '__proto__' } };

const Groups = Type.Unsafe<Record<string, Scope>>({
  type: 'object',
  propertyNames: GroupName,
  additionalProperties: Scope,
});

const Approver = Closed({
  ...Scope.properties,
  groups: Type.Optional(Type.Array(Label, { maxItems: 1000 })),
  users: Type.Optional(
    Type.Array(Label, { maxItems: 100, description: 'The ids that this person has as a user.' }),
  ),
});
export type Approver = Static<typeof Approver>;

const Approvers = Type.Unsafe<Record<string, Approver>>({
  type: 'object',
  propertyNames: AgentName,
  additionalProperties: Approver,
});

const Time = Type.String({
  pattern: '^[1-9]\\d{0,3} ?[smhd]$',
  'x-expected': 'a whole number and a unit, as in 30s, 15m, 2h or 7d',
});

const Size = Type.String({
  pattern: SIZE.source,
  'x-expected': 'a number and a unit, as in 500kB, 20MB or 1.5GiB',
});

const Storage = Closed({
  max_size: Size,
  quota: Size,
  quotas: Type.Unsafe<Record<string, string>>({
    type: 'object',
    propertyNames: AgentName,
    additionalProperties: Size,
  }),
});

/** What holds for the whole mesh: the content of `mesh.yaml`. */
export const MeshConfig = Closed({
  agents: Type.Optional(Agents),
  groups: Type.Optional(Groups),
  approvers: Type.Optional(Approvers),
  policies: Type.Optional(PolicyList),
  context: Type.Optional(Type.Partial(Closed({ session_idle: Time, task_idle: Time }))),
  routing: Type.Optional(Routing),
  events: Type.Optional(Type.Partial(Closed({ keep: Time, max_size: Size }))),
  audit: Type.Optional(
    Type.Partial(Closed({ keep: Time, shortened_from: Time, max_size: Size, quota: Size })),
  ),
  storage: Type.Optional(Type.Partial(Storage)),
  credentials: Type.Optional(Upstreams),
  connect: Type.Optional(Connect),
});
export type MeshConfig = Static<typeof MeshConfig>;

const readShape = reader(MeshConfig, 'the configuration');

export function readMeshConfig(value: unknown): Outcome<MeshConfig> {
  // First, since these faults name their policy.
  const inPolicies = isObject(value) && policiesFault(value.policies);
  if (inPolicies) return failure('REQUEST_INVALID', inPolicies);

  const config = readShape(value);
  const fault =
    config.ok && (routingFault(config.data.routing ?? {}) ?? credentialsFault(config.data));
  return fault ? failure('REQUEST_INVALID', fault) : config;
}

const Names = Type.Array(Type.String());

export const Applied = Type.Object({
  added: Names,
  changed: Names,
  removed: Names,
  settings: Type.Array(Type.String(), { description: 'The other sections that changed.' }),
  policies: Type.Optional(Type.Object({ added: Names, changed: Names, removed: Names })),
  warnings: Type.Optional(
    Type.Array(Type.String(), { description: 'Likely mistakes in policies.' }),
  ),
});
export type Applied = Static<typeof Applied>;
