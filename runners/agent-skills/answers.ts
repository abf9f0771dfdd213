import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import { getMimeType } from 'hono/utils/mime';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { fileUri, SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import { MCP_CONTENT } from '../../contracts/manifest/mcp.js';
import { didYouMean } from '../../contracts/names.js';
import type { JsonObject } from '../../util/json.js';
import { clip } from '../../util/text.js';
import type { Bundle } from './bundle.js';
import { FILE_NOT_FOUND, PIECE_BYTES } from './contract.js';

/** The images that models can look at. */
const IMAGE = /^image\/(png|jpeg|gif|webp)$/;

/** JSON spells each of these with six characters, so they could swell a piece past a message. */
const isControl = (byte: number) => byte < 0x20 && byte !== 0x09 && byte !== 0x0a && byte !== 0x0d;

/** A few control characters, such as a terminal's colours, leave a file text. */
function isText(bytes: Buffer): boolean {
  const controls = bytes.reduce((sum, byte) => sum + Number(isControl(byte)), 0);
  return isUtf8(bytes) && !bytes.includes(0) && controls <= PIECE_BYTES / 16;
}

/**
 * Moves back to the start of the line or, in a very long one, of the character. A value that was
 * cut in two would get past a policy's mask.
 */
function cutBefore(text: Buffer, offset: number): number {
  if (offset >= text.length) return text.length;

  let at = offset;
  while (((text[at] ?? 0) & 0xc0) === 0x80) at--;

  const lineStart = text.subarray(0, at).lastIndexOf('\n') + 1;
  return at - lineStart < PIECE_BYTES / 2 ? lineStart : at;
}

/** By its `uri`, `resultText` knows the piece from another skill's answer, and does not cut it. */
function textPiece(text: Buffer, offset: number, uri: string) {
  const start = cutBefore(text, offset);
  const end = cutBefore(text, start + PIECE_BYTES);
  return { end, fields: { uri, content: text.toString('utf8', start, end) } };
}

function binaryPiece(bytes: Buffer, offset: number, uri: string) {
  const end = offset + PIECE_BYTES;
  const piece = bytes.subarray(offset, end);
  const mimeType = getMimeType(uri) ?? 'application/octet-stream';

  const block =
    IMAGE.test(mimeType) && piece.length === bytes.length
      ? { type: 'image', mimeType, data: piece.toString('base64') }
      : { type: 'resource', resource: { uri, mimeType, blob: piece.toString('base64') } };
  return { end, fields: { [MCP_CONTENT]: [block] } };
}

/** Gives the function that answers a bundle's calls. Their input has passed its schema. */
export function answersOf({ files, skillMd, manifest }: Bundle) {
  const others = [...files.keys()].filter((it) => it !== SKILL_MD);
  const folder = manifest.agent_skill?.frontmatter.name ?? manifest.name;
  const areText = new Map<string, boolean>();

  function read(wanted: string, offset: number): Outcome {
    const file = files.has(wanted)
      ? wanted
      : posix.normalize(wanted.replaceAll('\\', '/')).normalize();
    const bytes = files.get(file);

    if (!bytes) {
      const message = `${manifest.name} has no file ${clip(wanted, 200)}${didYouMean(wanted, others)}.`;
      const suggestion = 'Name one of the files that a call with no arguments lists.';
      return failure(FILE_NOT_FOUND, message, { suggestion });
    }
    if (offset > bytes.length) {
      return failure('INPUT_OUT_OF_RANGE', `offset: ${file} has only ${bytes.length} bytes.`);
    }

    if (!areText.has(file)) areText.set(file, isText(bytes));
    const pieceOf = areText.get(file) ? textPiece : binaryPiece;
    const { end, fields } = pieceOf(bytes, offset, fileUri(manifest.name, folder, file));
    return { ok: true, data: { file, ...(end < bytes.length && { next_offset: end }), ...fields } };
  }

  return ({ file, offset = 0 }: JsonObject): Outcome => {
    if (file || offset) return read(`${file || SKILL_MD}`, Number(offset));
    return { ok: true, data: { instructions: skillMd.body.trim(), files: others } };
  };
}
