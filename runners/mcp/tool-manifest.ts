import { type Static, Type } from '@sinclair/typebox';
import type { Outcome } from '../../contracts/answer.js';
import { checkManifest } from '../../contracts/check-manifest.js';
import { failure } from '../../contracts/errors.js';
import { AnyObject } from '../../contracts/fields.js';
import { isObject, jsonFlaw, sha256 } from '../../contracts/json.js';
import type { Manifest } from '../../contracts/manifest.js';
import { isSkillName } from '../../contracts/names.js';
import { reader } from '../../contracts/schema/reader.js';
import { eachSchema, type Schema } from '../../contracts/schema/walk.js';
import { clip } from '../../contracts/text.js';
import type { Mask } from '../secrets.js';
import type { Entry } from './entry.js';
import { outputSchemaOf } from './output.js';

/** The code of a result that the tool marks `isError`. It is an answer, and opens no breaker. */
export const TOOL_ERROR = 'TOOL_ERROR';

/** What MCP clients allow a call, and so what servers are written for. */
const TIMEOUT_MS = 60_000;

const Tool = Type.Object({
  name: Type.String({ minLength: 1 }),
  title: Type.Optional(Type.String()),
  description: Type.Optional(Type.String()),
  inputSchema: Type.Optional(AnyObject),
  outputSchema: Type.Optional(AnyObject),
  annotations: Type.Optional(AnyObject),
  execution: Type.Optional(AnyObject),
});
export type Tool = Static<typeof Tool>;

const readFields = reader(Tool, 'the tool', 'MANIFEST_INVALID');

export function readTool(listed: unknown): Outcome<Tool> {
  const flaw = jsonFlaw(listed, { exact: false });
  if (flaw) return failure('MANIFEST_INVALID', `the tool holds ${flaw}`);
  if (!isObject(listed)) return readFields(listed);

  // Some languages write a field that is absent as null.
  return readFields(Object.fromEntries(Object.entries(listed).filter(([, it]) => it !== null)));
}

const respelt = (name: string) =>
  (name.match(/[\w-]+/g)?.join('_') ?? '').replace(/^(?![A-Za-z])/, 'mcp_').slice(0, 56);

/** A name that has to lose something gains a hash, so that two never become one. */
function skillName(server: string, tool: string): string {
  const hashed = (name: string) => `${respelt(name)}_${sha256(name).slice(0, 6)}`;
  const prefix = /^[ -~]{1,52}$/.test(server) ? respelt(server) : hashed(server);

  return isSkillName(`${prefix}.${tool}`) ? `${prefix}.${tool}` : `${prefix}.${hashed(tool)}`;
}

/** A server may show its own settings in what it says of a field. */
function withoutSecrets(schema: Schema, mask: Mask): Schema {
  const copy = structuredClone(schema);

  eachSchema(copy, (part) => {
    for (const note of ['title', 'description', '$comment']) {
      if (typeof part[note] === 'string') part[note] = mask(part[note]);
    }
    for (const sample of ['default', 'examples']) {
      const text = JSON.stringify(part[sample]);
      if (text && mask(text) !== text) delete part[sample];
    }
  });
  return copy;
}

export function manifestOf(tool: Tool, { name: server, settings, mask }: Entry): Outcome<Manifest> {
  if (tool.execution?.taskSupport === 'required') {
    return failure('MANIFEST_INVALID', 'it runs only as an MCP task, which is not supported');
  }

  const { tools = {}, ...forAll } = settings;
  const chosen = { ...forAll, ...tools[tool.name] };
  const { readOnlyHint, idempotentHint } = tool.annotations ?? {};
  const title = tool.title?.trim();

  // An operator who denies one of the two hints does not believe the other either.
  const isDoubted = chosen.read_only === false || chosen.idempotent === false;
  const hints = !isDoubted &&
    !chosen.category && {
      read_only: readOnlyHint === true,
      idempotent: chosen.read_only || readOnlyHint === true || idempotentHint === true,
    };

  return checkManifest({
    name: skillName(server, tool.name),
    ...(title && { title: clip(mask(title), 200) }),
    description: mask(tool.description?.trim() || title || tool.name),
    input_schema: withoutSecrets(tool.inputSchema ?? {}, mask),
    ...(tool.outputSchema && {
      output_schema: outputSchemaOf(withoutSecrets(tool.outputSchema, mask)),
    }),
    errors: [TOOL_ERROR],
    timeout_ms: TIMEOUT_MS,
    ...hints,
    ...chosen,
    tags: [...new Set(['mcp', clip(server, 200) || 'mcp', ...(chosen.tags ?? [])])],
  });
}
