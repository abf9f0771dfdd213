import { Type } from '@sinclair/typebox';
import { reader } from '../../../contracts/schema/reader.js';
import { outboundFetch } from '../../../platform/outbound.js';
import { normalised, type Vector } from '../../../selection/index.js';
import { firstCharacters } from '../../../util/text.js';
import type { Model } from './model.js';

/** The smallest batch limit among well-known embedding services. */
const TEXTS_AT_ONCE = 10;
const TIMEOUT_MS = 60_000;

/** How servers refuse a text that is longer than their model reads. */
const INPUT_REFUSED = [400, 413, 422];
/** Every model accepts a text of this length, so if one is refused, its length is not the cause. */
const SHORT_TEXT = 128;

class InputRefused extends Error {}

const Embedding = Type.Object({
  index: Type.Optional(Type.Integer()),
  embedding: Type.Array(Type.Number(), { minItems: 1, maxItems: 8192 }),
});
const readAnswer = reader(Type.Object({ data: Type.Array(Embedding) }), 'the answer');

/** A model behind an OpenAI-compatible API. */
export function endpointModel(base: string, model: string, apiKey?: string): Model {
  const url = new URL(base);
  url.pathname = url.pathname.replace(/(\/embeddings)?\/?$/, '/embeddings');
  const where = url.origin + url.pathname;

  const open = new Set<AbortController>();
  let isClosed = false;

  /** The fields that the API has taken before. */
  let accepted: object | undefined;

  async function post(input: string[], fields: object, signal: AbortSignal): Promise<Vector[]> {
    const response = await outboundFetch(url, {
      method: 'POST',
      headers: {
        'content-type': 'application/json',
        ...(apiKey && { authorization: `Bearer ${apiKey}` }),
      },
      body: JSON.stringify({ model, input, ...fields }),
      signal,
    }).catch((error: Error) => {
      // `fetch` says only that it failed, and keeps the reason beneath.
      const cause = (error.cause ?? error) as NodeJS.ErrnoException;
      throw new Error(`${where} gave no answer: ${cause.message || cause.code}`);
    });

    // The body is left out of the error, since it may quote the key or the request.
    if (!response.ok) {
      await response.body?.cancel();
      const Fault = INPUT_REFUSED.includes(response.status) ? InputRefused : Error;
      throw new Fault(`${where} answered with status ${response.status}`);
    }

    const answer = readAnswer(await response.json().catch(() => undefined));
    if (!answer.ok || answer.data.data.length !== input.length) {
      throw new Error(`${where} did not give one embedding for each text`);
    }

    accepted = fields;
    const inOrder = answer.data.data.sort((a, b) => (a.index ?? 0) - (b.index ?? 0));
    return inOrder.map((it) => normalised(it.embedding));
  }

  async function requestWith(fields: object, input: string[]): Promise<Vector[]> {
    if (isClosed) throw new Error('the model is closed');

    const attempt = new AbortController();
    const timer = setTimeout(() => attempt.abort(), TIMEOUT_MS);
    open.add(attempt);

    return post(input, fields, attempt.signal).finally(() => {
      clearTimeout(timer);
      open.delete(attempt);
    });
  }

  /**
   * APIs disagree about `encoding_format`: some refuse it, and some require it. Try without it and
   * then with it, and remember what worked.
   */
  async function request(input: string[]): Promise<Vector[]> {
    if (accepted) return requestWith(accepted, input);

    return requestWith({}, input).catch((error) => {
      if (!(error instanceof InputRefused)) throw error;
      return requestWith({ encoding_format: 'float' }, input);
    });
  }

  /**
   * Embeds texts, and halves one that is too long. A text is cut only if it is refused on its own,
   * so its vector does not depend on the rest of the batch.
   */
  async function cutToFit(texts: string[]): Promise<Vector[]> {
    try {
      return await request(texts);
    } catch (error) {
      const longest = Math.max(...texts.map((it) => [...it].length));
      if (!(error instanceof InputRefused) || longest <= SHORT_TEXT) throw error;
      if (texts.length === 1) return cutToFit(texts.map((it) => firstCharacters(it, longest >> 1)));

      const vectors: Vector[] = [];
      for (const text of texts) vectors.push(...(await cutToFit([text])));
      return vectors;
    }
  }

  return {
    id: `endpoint ${model}`,
    load: async () => {},

    close() {
      isClosed = true;
      for (const attempt of open) attempt.abort();
    },

    async embed(texts) {
      const vectors: Vector[] = [];
      for (let at = 0; at < texts.length; at += TEXTS_AT_ONCE) {
        vectors.push(...(await cutToFit(texts.slice(at, at + TEXTS_AT_ONCE))));
      }
      return vectors;
    },
  };
}
