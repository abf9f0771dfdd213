import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { FromSchema, JSONSchema } from 'json-schema-to-ts';
import type { Answer } from '../../contracts/answer.js';
import type { ManifestSource } from '../../contracts/manifest/manifest.js';
import type { Invocation } from '../../contracts/messages/agent.js';
import type { Usage } from '../../contracts/messages/usage.js';
import type { Logger } from '../../platform/logger.js';
import type { JsonObject } from '../../util/json.js';
import type { TaskView } from './task-view.js';

export interface SkillContext<Deps = undefined> {
  /** Aborts at the deadline, and when a job is cancelled. Pass it to whatever the skill waits for. */
  readonly signal: AbortSignal;
  /** Its lines carry the skill, trace and call, and never reach the model. */
  readonly log: Logger;
  /** What `setup` returned. */
  readonly deps: Deps;
  readonly traceId: string;
  readonly idempotencyKey: string | undefined;
  readonly task: TaskView;
  /** Whatever is put here is kept in the call's skill zone, if it has a `task_id`. */
  readonly notes: JsonObject;
  readonly metrics: {
    /** Counts on one of the manifest's `metrics`. */
    increment(name: string, by?: number): void;
  };
  readonly usage: {
    /** Adds tokens or cost to this call's usage, whether or not it then succeeds. */
    add(usage: Usage): void;
    /** Waits for a service outside the mesh, so that its delay or failure is not held against the skill's code. */
    upstream<Value>(work: PromiseLike<Value>): Promise<Value>;
  };
  /** Says how far a job is, such as `{ done: 3, total: 10 }`. For any other call it does nothing. */
  progress(progress: JsonObject): void;
  /** Calls one of the manifest's `calls`, within this call's trace and deadline. Look at `ok`. */
  invoke<Output = unknown>(
    skill: string,
    input: object,
    options?: Pick<Invocation, 'version' | 'timeout_ms' | 'idempotency_key' | 'dry_run' | 'async'>,
  ): Promise<Answer<Output>>;
}

export interface FieldProblem {
  field: string;
  /** What would be right, such as "a date after start". */
  expected: string;
}

type Awaitable<Value> = Value | Promise<Value>;

/** What a skill's `execute` file exports, with the default export as `execute`. */
export interface SkillCode<Input = JsonObject, Output = unknown, Deps = unknown> {
  /** Builds `ctx.deps`, once. */
  setup?(config: JsonObject): Awaitable<Deps>;
  teardown?(deps: Deps): unknown;
  /** Quick checks that a schema cannot make. It must have no effects. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a check may simply return nothing
  check?(input: Input, ctx: SkillContext<Deps>): Awaitable<FieldProblem[] | undefined | void>;
  /** Says what `execute` would do. It must have no effects. */
  dryRun?(input: Input, ctx: SkillContext<Deps>): unknown;
  /** Undoes what a failed `execute` did, so that it may be tried again. It throws if it cannot. */
  compensate?(input: Input, ctx: SkillContext<Deps>): unknown;
  execute(input: Input, ctx: SkillContext<Deps>): Awaitable<Output>;
}

export interface SkillDefinition {
  readonly manifest: JsonObject;
  /** @internal */
  readonly code: SkillCode;
}

/** An integer past 2^53 is a bigint, which a schema announces by these formats. */
type LongIntegers = [
  { pattern: { type: 'integer'; format: 'int64' | 'uint64' }; output: number | bigint },
];

// A skill's code gets what its input schema gives out, and returns what its output schema takes in.
type InputOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferOutput<Schema>
  : Schema extends JSONSchema
    ? FromSchema<Schema, { deserialize: LongIntegers }>
    : JsonObject;
type OutputOf<Schema> = Schema extends StandardSchemaV1
  ? StandardSchemaV1.InferInput<Schema>
  : Schema extends JSONSchema
    ? FromSchema<Schema, { keepDefaultedPropertiesOptional: true; deserialize: LongIntegers }>
    : unknown;

/**
 * A skill in code: its manifest and its functions in one object, typed by its schemas. Those are
 * JSON Schema, or made with zod, Valibot or ArkType.
 */
export function defineSkill<
  const InputSchema extends StandardSchemaV1 | JSONSchema | undefined = undefined,
  const OutputSchema extends StandardSchemaV1 | JSONSchema | undefined = undefined,
  Deps = undefined,
  // `NoInfer` keeps these two at their defaults, since the compiler would not finish inferring them.
  Input = InputOf<InputSchema>,
  Output = OutputOf<OutputSchema>,
>(
  skill: Omit<ManifestSource, 'input_schema' | 'output_schema'> & {
    input_schema?: InputSchema;
    output_schema?: OutputSchema;
  } & (SkillCode<NoInfer<Input>, NoInfer<Output>, Deps> | { workflow: object }),
): SkillDefinition {
  const { setup, teardown, check, dryRun, compensate, execute, ...manifest } =
    skill as object as SkillCode & JsonObject;
  return { manifest, code: { setup, teardown, check, dryRun, compensate, execute } };
}
