import { jsonSize } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { clip } from '../../util/text.js';
import type { MessageLimit } from '../pipeline/answer.js';
import { ABRIDGED, copyOf } from '../records/masks.js';

const MOST_BYTES = 128 * 1024;
/** A character takes up to this many bytes in JSON, once control characters are spelt out. */
const BYTES_A_CHARACTER = 4;

/**
 * An input or output as it goes on record, and its whole size if that is less than all. Long texts
 * and lists are cut first, so that padding one field does not hide the others.
 */
export function fitted(value: unknown, { maxPayload }: MessageLimit): [unknown, cut?: number] {
  const [bytes, most] = [jsonSize(value), Math.min(MOST_BYTES, maxPayload / 8)];
  if (bytes <= most) return [value];

  const abridged = copyOf(value, ABRIDGED);
  const fits = jsonSize(abridged) <= most;
  return [fits ? abridged : clip(toJson(abridged), Math.floor(most / BYTES_A_CHARACTER)), bytes];
}
