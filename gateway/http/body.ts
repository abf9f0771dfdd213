import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { tryParseJson } from '../../util/json-text.js';

const MIB = 2 ** 20;
const MAX_BODY_BYTES = 4 * MIB;
/**
 * A longer body is still read this far and dropped, since many clients read no answer until they
 * have sent everything.
 */
const MAX_DROPPED_BYTES = 64 * MIB;

export const requestTooLarge = (limit: number) =>
  failure('PAYLOAD_TOO_LARGE', `A request may have at most ${limit / MIB} MiB.`);

/**
 * Reads a body as JSON whatever its `Content-Type`, so that a plain `curl -d` works. An empty one is
 * `{}`. If it is too large, `onDropped` is shown all of its text, piece by piece.
 */
export async function readJson(
  { body }: Request,
  onDropped?: (piece: string) => void,
): Promise<Outcome> {
  const pieces: string[] = [];
  let bytes = 0;

  try {
    const decoder = new TextDecoder('utf-8', { fatal: true });

    for await (const chunk of body ?? []) {
      bytes += chunk.length;
      pieces.push(decoder.decode(chunk, { stream: true }));

      if (bytes > MAX_BODY_BYTES) for (const piece of pieces.splice(0)) onDropped?.(piece);
      if (bytes > MAX_DROPPED_BYTES) return requestTooLarge(MAX_BODY_BYTES);
    }
    decoder.decode();
  } catch {
    return failure('REQUEST_INVALID', 'The body could not be read as UTF-8.');
  }
  if (bytes > MAX_BODY_BYTES) return requestTooLarge(MAX_BODY_BYTES);

  const data = bytes === 0 ? {} : tryParseJson(pieces.join(''));
  return data === undefined
    ? failure('REQUEST_INVALID', 'The body is not JSON.')
    : { ok: true, data };
}
