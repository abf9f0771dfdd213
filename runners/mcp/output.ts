import type { CallToolResult, ContentBlock } from '@modelcontextprotocol/client';
import { canonicalJson, isObject, type JsonObject, jsonFlaw } from '../../contracts/json.js';
import { parsedOrNot } from '../../contracts/json-text.js';
import { MCP_CONTENT } from '../../contracts/mcp.js';
import { eachSchema, propertiesOf, type Schema } from '../../contracts/schema/walk.js';

/** A result may be any JSON, and only an object has room for content beside it. */
const describesObject = (schema: Schema) => schema.type === 'object' || 'properties' in schema;

function asField({ $schema, $id: _id, ...result }: Schema): Schema {
  eachSchema(result, (part) => {
    if (typeof part.$ref !== 'string') return;
    part.$ref = part.$ref.replace(/^#(?=\/|$)/, '#/properties/result');
  });

  const dialect = $schema === undefined ? {} : { $schema };
  return { ...dialect, type: 'object', properties: { result }, required: ['result'] };
}

/** The schema of what `outputOf` gives. The router drops whatever one with fields does not declare. */
export function outputSchemaOf(declared: Schema): Schema {
  const schema = describesObject(declared) ? declared : asField(structuredClone(declared));
  const fields = propertiesOf(schema);
  if (Object.keys(fields).length === 0 && !('additionalProperties' in schema)) return schema;

  return { ...schema, properties: { [MCP_CONTENT]: { type: 'array' }, ...fields } };
}

export const textIn = (content: ContentBlock[]): string =>
  content.flatMap((it) => (it.type === 'text' ? it.text : [])).join('\n');

/** Most servers say the same again, for clients that read no structured result. */
function isRepeatOf(json: string, block: ContentBlock): boolean {
  if (block.type !== 'text') return json.includes(canonicalJson(block));
  if (json.includes(JSON.stringify(block.text).slice(1, -1))) return true;

  const parsed = parsedOrNot(block.text);
  return parsed !== undefined && !jsonFlaw(parsed) && json.includes(canonicalJson(parsed));
}

/** The structured result or else the text, and beside it any content that says more. */
export function outputOf(result: CallToolResult, schema: Schema | undefined): JsonObject {
  const { content = [], structuredContent: structured } = result;
  const beside = (data: JsonObject, more: ContentBlock[]) =>
    more.length > 0 ? { ...data, [MCP_CONTENT]: more } : data;

  if (structured === undefined || (structured === null && (!schema || describesObject(schema)))) {
    const others = content.filter((it) => it.type !== 'text');
    return schema ? beside({}, content) : beside({ text: textIn(content) }, others);
  }

  const isWhole = isObject(structured) && (!schema || describesObject(schema));
  const data = isWhole ? structured : { result: structured };
  const json = canonicalJson(data);

  return beside(
    data,
    content.filter((it) => !isRepeatOf(json, it)),
  );
}
