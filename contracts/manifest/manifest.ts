import { type Static, Type } from '@sinclair/typebox';
import {
  AnyObject,
  Closed,
  Code,
  Label,
  OneOf,
  SkillName,
  Text,
  Timeout,
  Token,
  Version,
} from '../fields.js';
import { InputRule } from '../input/rules.js';
import { AuditLevel } from '../messages/audit-level.js';
import { MAX_ZONE_KEYS, Values } from '../messages/context.js';
import { forUser } from '../messages/user.js';
import { TOKEN } from '../names.js';
import { Workflow } from '../workflow/workflow.js';
import { AgentSkill } from './agent-skill.js';
import { EndpointSource } from './endpoint.js';
import { Slo } from './slo.js';

const Keys = Type.Array(Label, { maxItems: MAX_ZONE_KEYS });

const Example = Closed({
  name: Type.Optional(Label),
  input: AnyObject,
  ...forUser,
  context: Type.Optional(Type.Partial(Closed({ user: Values, task: Values }))),
  output: Type.Optional(Type.Unknown()),
  error: Type.Optional(Code),
  dry_run: Type.Optional(Type.Boolean()),
});
export type Example = Static<typeof Example>;

const Counters = Type.Unsafe<Record<string, string>>({
  type: 'object',
  maxProperties: 32,
  propertyNames: {
    pattern: '^[a-z][a-z0-9_]{0,63}$',
    'x-expected': 'a lower-case name such as cache_hits',
  },
  additionalProperties: Text,
});

const Retry = Closed({
  max_attempts: Type.Integer({ minimum: 1, maximum: 10 }),
  backoff: Type.Optional(OneOf('exponential', 'linear')),
});

const Breaker = Type.Union([
  Type.Literal(false),
  Type.Partial(
    Closed({
      failures: Type.Integer({ minimum: 1 }),
      timeouts: Type.Integer({ minimum: 1 }),
      open_ms: Timeout,
    }),
  ),
]);

const RateLimit = Closed({
  per_second: Type.Number({ minimum: 0.001, maximum: 1_000_000 }),
  per_team: Type.Optional(Type.Boolean()),
});

const TeamOrAll = Type.String({
  pattern: `^\\*$|${TOKEN.source}`,
  'x-expected': 'the name of a team, or "*" for every team',
});

const Isolation = Type.Union([
  Type.Boolean(),
  Closed({
    memory_mb: Type.Optional(Type.Integer({ minimum: 32, maximum: 65_536 })),
    processes: Type.Optional(Type.Integer({ minimum: 1, maximum: 256 })),
  }),
]);

const optional = Type.Partial(
  Type.Object({
    $schema: Type.String(),

    version: Version,
    title: Label,
    owner: Token,
    tags: Type.Array(Label, { maxItems: 64 }),
    layer: OneOf('foundation', 'domain', 'composite'),
    category: OneOf('atomic', 'perception', 'operation', 'reasoning', 'composite'),

    use_when: Type.Array(Text),
    not_for: Type.Array(Text),
    utterances: Type.Array(Text, { maxItems: 256 }),
    guidance: Text,
    priority: Type.Integer({ minimum: -100, maximum: 100 }),
    call_first: Type.Array(SkillName, { maxItems: 8 }),

    input_schema: AnyObject,
    input_rules: Type.Record(Type.String(), InputRule),
    parses_input: Type.Boolean(),
    bind: Type.Record(Type.String(), Text),
    examples: Type.Array(Example),

    output_schema: AnyObject,
    errors: Type.Array(Code, { maxItems: 128 }),
    external_schemas: Type.Boolean(),

    timeout_ms: Timeout,
    read_only: Type.Boolean(),
    idempotent: Type.Boolean(),
    confirm: Type.Union([Type.Boolean(), Type.String({ minLength: 1, maxLength: 2000 })]),
    confirm_ttl_ms: Timeout,
    async: Type.Boolean(),
    retry: Retry,
    breaker: Breaker,
    fallback: SkillName,
    max_concurrency: Type.Integer({ minimum: 1 }),
    cache_ttl_ms: Timeout,
    rate_limit: RateLimit,
    isolation: Isolation,
    calls: Type.Array(SkillName, { maxItems: 1000 }),
    context: Type.Partial(Closed({ reads: Keys, writes: Keys })),
    allow: Type.Array(TeamOrAll, { maxItems: 1024 }),

    config: AnyObject,
    metrics: Counters,
    slo: Slo,
    capture: Type.Union([Type.Boolean(), OneOf('input', 'output')]),
    audit: AuditLevel,

    endpoint: EndpointSource,
    credential: Token,
    workflow: Workflow,
    agent_skill: AgentSkill,
  }),
);

/** A manifest as its author writes it. */
export const ManifestSource = Type.Object(
  { name: SkillName, description: Text, ...optional.properties },
  { patternProperties: { '^x-': {} }, additionalProperties: false },
);
export type ManifestSource = Static<typeof ManifestSource> & {
  [extension: `x-${string}`]: unknown;
};

type Defaulted =
  | 'version'
  | 'owner'
  | 'tags'
  | 'category'
  | 'input_schema'
  | 'timeout_ms'
  | 'read_only'
  | 'idempotent';

/** A checked manifest, with its defaults filled in. */
export type Manifest = ManifestSource & Required<Pick<ManifestSource, Defaulted>>;
