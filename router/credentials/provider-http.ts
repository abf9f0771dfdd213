import { outboundFetch } from '../../platform/outbound.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { tryParseJson } from '../../util/json-text.js';

export const PROVIDER_TIMEOUT_MS = 8000;
const MAX_RESPONSE_BYTES = 256 * 1024;

/** A status of 0 means that no whole response came. A body that is no JSON object is empty. */
export interface ProviderReply {
  status: number;
  body: JsonObject;
}

async function textOf({ body }: Response): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;

  for await (const chunk of body ?? []) {
    bytes += chunk.length;
    if (bytes > MAX_RESPONSE_BYTES) return '';
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}

/**
 * A GET, or with a form, a POST. It follows no redirect, which would take the form's secrets along.
 * It never rejects, so no error that quotes a request or a response can reach a log.
 */
export async function askProvider(
  url: string,
  form?: URLSearchParams,
  headers?: Record<string, string>,
): Promise<ProviderReply> {
  try {
    const response = await outboundFetch(url, {
      method: form ? 'POST' : 'GET',
      body: form,
      // Without this, GitHub answers with a form.
      headers: { accept: 'application/json', ...headers },
      redirect: 'manual',
      signal: AbortSignal.timeout(PROVIDER_TIMEOUT_MS),
    });
    const body = tryParseJson(await textOf(response));
    return { status: response.status, body: isObject(body) ? body : {} };
  } catch {
    return { status: 0, body: {} };
  }
}

/** Whether the same request may well succeed later. */
export const isDown = ({ status }: ProviderReply): boolean =>
  status === 0 || status === 408 || status === 429 || status >= 500;
