import type { Tool } from '@modelcontextprotocol/server';
import { portableSchema } from '../../agents/offer/portable-schema.js';
import { candidateOf } from '../../agents/offer/tool.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';
import { cardOf } from '../../contracts/messages/cards.js';
import { eachSchema, listIn, propertiesOf, type Schema } from '../../contracts/schema/walk.js';
import type { JsonObject } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';

/** A skill as an MCP tool. */
export interface SkillTool {
  manifest: Manifest;
  tool: Tool;
  inputOf(args: JsonObject): JsonObject;
}

/** Validators differ on these, or would apply them to a long number after rounding it. */
const UNCHECKED = ['pattern', 'format', 'multipleOf', 'exclusiveMinimum', 'exclusiveMaximum'];

/**
 * Clients check results with validators of their own, and some refuse the whole list for one schema
 * that they cannot compile. The router has checked the real one.
 */
function outputSchemaOf({ output_schema, external_schemas, async }: Manifest): Schema | undefined {
  if (output_schema?.type !== 'object' || async) return undefined;
  // Output that misses an external schema is still passed on, and a client that had the schema
  // would refuse it.
  if (external_schemas) return undefined;

  const schema = jsonCopy(portableSchema(output_schema));
  eachSchema(schema, (part) => {
    for (const keyword of UNCHECKED) delete part[keyword];
    if (part.additionalProperties === false) delete part.additionalProperties;
  });

  const { [MCP_CONTENT]: _content, ...properties } = propertiesOf(schema);
  const required = listIn(schema.required).filter((it) => it !== MCP_CONTENT);
  return { ...schema, properties, required };
}

/** `names` holds the tool name of each skill. */
export function skillTool(manifest: Manifest, names: Map<string, string>): SkillTool {
  const { title, read_only, idempotent } = manifest;
  const { name, details, inputOf } = candidateOf(cardOf(manifest), names);
  const { description, parameters } = details.at(-1) ?? {};

  const tool = {
    name,
    title,
    description,
    inputSchema: parameters,
    outputSchema: outputSchemaOf(manifest),
    // A manifest cannot say that a write only adds data, so every write is marked destructive.
    annotations: {
      readOnlyHint: read_only,
      idempotentHint: idempotent,
      destructiveHint: !read_only,
    },
  };
  return { manifest, tool: tool as Tool, inputOf };
}
