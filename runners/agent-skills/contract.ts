import type { ManifestSource } from '../../contracts/manifest/manifest.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';

/** The most of a file that one answer holds. As JSON or base64, it fits NATS's default message. */
export const PIECE_BYTES = 384 * 1024;

export const FILE_NOT_FOUND = 'FILE_NOT_FOUND';

/** The part of the manifest that is the same for every Agent Skill. */
export const CONTRACT = {
  guidance: 'Call it with no arguments to get its instructions.',
  read_only: true,
  errors: [FILE_NOT_FOUND],

  input_schema: {
    type: 'object',
    properties: {
      file: { type: 'string', description: 'One of its files, to read that instead.' },
      offset: { type: 'integer', minimum: 0, description: 'Bytes of the file to skip.' },
    },
    additionalProperties: false,
  },

  output_schema: {
    type: 'object',
    properties: {
      instructions: { type: 'string' },
      files: { type: 'array', items: { type: 'string' } },
      file: { type: 'string' },
      uri: { type: 'string' },
      content: { type: 'string' },
      next_offset: { type: 'integer' },
      [MCP_CONTENT]: { type: 'array' },
    },
  },
} satisfies Partial<ManifestSource>;
