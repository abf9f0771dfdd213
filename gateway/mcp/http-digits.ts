import { unmarkLongNumbers } from '../../util/json-text.js';
import { Lines } from './lines.js';

/**
 * Turns marked long numbers back into digits, a whole line at a time so that no mark is split.
 * Every SSE event ends with a line break, so none is delayed.
 */
function unmarked(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  const lines = new Lines();
  const unmarking = new TransformStream<string, string>({
    transform: (piece, out) => out.enqueue(unmarkLongNumbers(lines.add(piece))),
    flush: (out) => out.enqueue(unmarkLongNumbers(lines.rest)),
  });

  return body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(unmarking)
    .pipeThrough(new TextEncoderStream());
}

/** The SDK writes JSON by itself, so long numbers pass it marked. */
export const withLongNumbers = (response: Response): Response =>
  new Response(response.body && unmarked(response.body), response);
