import type { Outcome } from '../../contracts/answer.js';
import { MAX_MANIFEST_BYTES } from '../../contracts/limits.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import { MCP_ADDRESS } from '../../contracts/manifest/credential.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { TOOL_ERROR } from '../../contracts/manifest/mcp.js';
import { HIDDEN_DEFAULT } from '../../contracts/schema/external.js';
import { eachSchema, type Schema } from '../../contracts/schema/walk.js';
import { isObject, type JsonObject, jsonFlaw, jsonSize } from '../../util/json.js';
import { jsonCopy, toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import type { Mask } from '../config/secrets.js';
import type { Entry } from './file/entry.js';
import { outputSchemaOf } from './output.js';

/** What MCP clients allow a call, and so what servers are written for. */
const TIMEOUT_MS = 60_000;
const TASK_TIMEOUT_MS = 60 * 60_000;

/** Room for the fields that a manifest gains when it is checked, such as its version and owner. */
const DEFAULTS_BYTES = 200;

export interface Tool {
  name: string;
  title?: string;
  description?: string;
  inputSchema?: Schema;
  outputSchema?: Schema;
  annotations?: JsonObject;
  /** Whether it runs only as a task, or belongs to a server that may answer any call with one. */
  task?: 'required' | 'possible';
}

const textOr = (value: unknown) => (typeof value === 'string' ? value : undefined);
const objectOr = (value: unknown) => (isObject(value) ? value : undefined);

/** Only the name is needed to call a tool. Any other field counts as absent if its type is wrong. */
export function readTool(listed: unknown, serverHasTasks: boolean): Tool | undefined {
  if (!isObject(listed) || typeof listed.name !== 'string' || !listed.name) return undefined;

  const needsTask = objectOr(listed.execution)?.taskSupport === 'required';

  return {
    name: listed.name,
    title: textOr(listed.title),
    description: textOr(listed.description),
    inputSchema: objectOr(listed.inputSchema),
    outputSchema: objectOr(listed.outputSchema),
    annotations: objectOr(listed.annotations),
    task: needsTask ? 'required' : serverHasTasks ? 'possible' : undefined,
  };
}

/** A server may show its own settings in what it says of a field. */
function withoutSecrets(schema: Schema, mask: Mask): Schema {
  const copy = jsonCopy(schema);
  const holdsSecret = (sample: unknown) => {
    const text = toJson(sample);
    return Boolean(text) && mask(text) !== text;
  };

  eachSchema(copy, (part) => {
    for (const note of ['title', 'description', '$comment']) {
      if (typeof part[note] === 'string') part[note] = mask(part[note]);
    }
    if (holdsSecret(part.examples)) delete part.examples;
    if (holdsSecret(part.default)) {
      delete part.default;
      part[HIDDEN_DEFAULT] = true;
    }
  });
  return copy;
}

/** Leaves out a schema that no manifest can hold. The server still checks its calls by it. */
function withSchemas(
  fields: JsonObject,
  tool: Tool,
  mask: Mask,
  onLeftOut: (cause: string) => void,
) {
  const manifest = { ...fields };
  const schemas = [
    ['input_schema', tool.inputSchema, (schema: Schema) => schema],
    ['output_schema', tool.outputSchema, outputSchemaOf],
  ] as const;

  for (const [field, declared, adapt] of schemas) {
    if (!declared) continue;

    const flaw = jsonFlaw({ [field]: declared }, { exact: false });
    const schema = flaw ? undefined : adapt(withoutSecrets(declared, mask));

    if (
      schema &&
      jsonSize({ ...manifest, [field]: schema }) <= MAX_MANIFEST_BYTES - DEFAULTS_BYTES
    ) {
      manifest[field] = schema;
    } else {
      onLeftOut(flaw ? `it holds ${flaw}` : `${field} does not fit in ${MAX_MANIFEST_BYTES} bytes`);
    }
  }
  return manifest;
}

function settingsFor(tool: Tool, { tools = {}, ...forAll }: Entry['settings']) {
  return { ...forAll, ...tools[tool.name] };
}

/**
 * How long the server has to answer a call, with its result or a task. Only a task gets more than
 * the usual time, or a server that hangs would hold each call for an hour.
 */
export const answerMsOf = (tool: Tool, { settings }: Entry): number =>
  settingsFor(tool, settings).timeout_ms ?? TIMEOUT_MS;

export function manifestOf(
  name: string,
  tool: Tool,
  { name: server, settings, mask, forUsers }: Entry,
  onSchemaLeftOut: (cause: string) => void,
): Outcome<Manifest> {
  const chosen = settingsFor(tool, settings);
  const { readOnlyHint, idempotentHint } = tool.annotations ?? {};
  const title = tool.title?.trim();

  // If the operator sets `read_only` or `idempotent` to false, neither of the server's hints is
  // trusted.
  const isDoubted = chosen.read_only === false || chosen.idempotent === false;
  const hints = !isDoubted &&
    !chosen.category && {
      read_only: readOnlyHint === true,
      idempotent: chosen.read_only || readOnlyHint === true || idempotentHint === true,
    };

  const fields = {
    name,
    ...(title && { title: clip(mask(title), 200) }),
    description: mask(tool.description?.trim() || title || tool.name),
    external_schemas: true,
    errors: [TOOL_ERROR],
    timeout_ms: tool.task ? TASK_TIMEOUT_MS : TIMEOUT_MS,
    ...(tool.task === 'required' && { async: true }),
    ...hints,
    ...chosen,
    ...(forUsers && { [MCP_ADDRESS]: forUsers.digest }),
    tags: [...new Set(['mcp', clip(server, 200) || 'mcp', ...(chosen.tags ?? [])])],
  };
  return checkManifest(withSchemas(fields, tool, mask, onSchemaLeftOut));
}
