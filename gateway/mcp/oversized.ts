import { isJSONRPCRequest, type JSONRPCMessage } from '@modelcontextprotocol/server';
import type { Failure } from '../../contracts/answer.js';
import { tryParseJson } from '../../util/json-text.js';
import { resultOf } from './results.js';

/** Room for `jsonrpc`, `method`, `id` and an empty `params`. */
const LONGEST_OUTLINE = 4096;
const INVALID_REQUEST = -32_600;

/**
 * A message that is too large to keep. It is answered under its own id, since some clients give up
 * their whole session at an HTTP error. The id may stand anywhere in it, so this reads all of the
 * text, and keeps only the top level.
 */
export class Oversized {
  #outline = '';
  #depth = 0;
  #isInString = false;
  #isEscaped = false;

  add(piece: string): void {
    for (const character of piece) {
      const depthBefore = this.#depth;

      if (this.#isEscaped) this.#isEscaped = false;
      else if (character === '"') this.#isInString = !this.#isInString;
      else if (this.#isInString) this.#isEscaped = character === '\\';
      else if (character === '{' || character === '[') this.#depth++;
      else if (character === '}' || character === ']') this.#depth--;

      const isTopLevel = Math.min(depthBefore, this.#depth) <= 1;
      if (isTopLevel && this.#outline.length < LONGEST_OUTLINE) this.#outline += character;
    }
  }

  /** Gives nothing if the message was not a single request. */
  answer(refusal: Failure): JSONRPCMessage | undefined {
    const request = tryParseJson(this.#outline);
    if (!isJSONRPCRequest(request)) return undefined;

    const { jsonrpc, id, method } = request;
    if (method !== 'tools/call') {
      return { jsonrpc, id, error: { code: INVALID_REQUEST, message: refusal.error.message } };
    }
    // The current revision needs `resultType`, and older ones ignore it.
    return { jsonrpc, id, result: { ...resultOf(refusal), resultType: 'complete' } };
  }
}
