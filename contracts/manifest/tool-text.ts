import { canonicalJson } from '../../util/json.js';
import { repaired } from '../schema/external.js';
import type { Schema } from '../schema/walk.js';
import { isImported } from './imported.js';
import type { Manifest } from './manifest.js';
import { TOOL_ERROR } from './mcp.js';

const NOTES = ['title', 'description', '$comment'];

/** The fields whose text a third party writes. */
const FROM_MCP_SERVER = ['title', 'description'] as const;
const FROM_MESH = [...FROM_MCP_SERVER, 'use_when', 'not_for', 'utterances', 'guidance'] as const;

/** Whether a runner made this manifest from what an MCP server says about one of its tools. */
export const isHostedTool = ({ tags, errors }: Manifest): boolean =>
  tags.includes('mcp') && Boolean(errors?.includes(TOOL_ERROR));

/**
 * Yields each annotation, and any other string with a space in it, since a model also reads
 * examples and defaults.
 */
function* phrasesIn(holder: object, place: string): Generator<string> {
  for (const [key, value] of Object.entries(holder)) {
    const isPhrase = typeof value === 'string' && (NOTES.includes(key) || /\s/.test(value));

    if (isPhrase) yield `${place}/${key}: ${value}`;
    else if (/\s/.test(key)) yield `${place}/${key}`;
    if (typeof value === 'object' && value) yield* phrasesIn(value, `${place}/${key}`);
  }
}

function hasOtherText(before: Schema = {}, after: Schema = {}): boolean {
  if (canonicalJson(before) === canonicalJson(after)) return false;

  // The registry may hold a schema as its server wrote it, with keywords that are now dropped.
  const textOf = (schema: Schema) => canonicalJson([...phrasesIn(repaired(schema), '')].sort());
  return textOf(before) !== textOf(after);
}

/**
 * Where the text of a hosted MCP tool or an imported skill differs. A third party writes it, and
 * models follow it. The text is not quoted, since agents can read these reasons in `list`.
 */
export function changedToolText(before: Manifest, after: Manifest): string[] {
  if (!isHostedTool(before) && !isHostedTool(after) && !isImported(after)) return [];

  return [
    ...(isImported(after) ? FROM_MESH : FROM_MCP_SERVER)
      .filter((field) => canonicalJson(before[field]) !== canonicalJson(after[field]))
      .map((field) => `its ${field} has changed`),
    ...(['input_schema', 'output_schema'] as const)
      .filter((field) => hasOtherText(before[field], after[field]))
      .map((field) => `the text in its ${field} has changed`),
  ];
}

/**
 * Clears `read_only` and `idempotent` in the reviewed manifest if its MCP tool no longer claims
 * them. This applies at once, without a new version, or the mesh would retry calls that may now
 * have effects.
 */
export function withoutLostHints(reviewed: Manifest, tool: Manifest): Manifest {
  if (!isHostedTool(reviewed) || !isHostedTool(tool)) return reviewed;

  const read_only = reviewed.read_only && tool.read_only;
  const kept = { ...reviewed, read_only, idempotent: reviewed.idempotent && tool.idempotent };
  if (!read_only) delete kept.cache_ttl_ms;
  return kept;
}
