import { MIMEType, TextDecoder } from 'node:util';
import { SkillError } from 'skillmesh';
import type { Response } from 'undici';

const TEXT_TYPE = /^text\/|[/+](json|xml|yaml|toml|javascript|x-(ndjson|yaml|javascript))$/;

export interface TextResponse {
  /** Where the redirects ended. */
  url: string;
  status: number;
  /** The media type, without parameters. */
  type: string;
  text: string;
  bytes: number;
}

/** Reads a successful text response of at most `maxBytes`, and throws a coded error for any other. */
export async function readText(response: Response, maxBytes: number): Promise<TextResponse> {
  if (!response.ok) throw statusError(response);
  const { type, decoder } = contentOf(response.headers.get('content-type') || 'text/plain');

  // The chunks are already decompressed, so a small download cannot unpack past the cap.
  let bytes = 0;
  let text = '';
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) {
      throw new SkillError('RESPONSE_TOO_LARGE', `The response is over ${maxBytes} bytes.`, {
        suggestion: 'Ask for less, such as one page of results, or use another source.',
      });
    }
    text += decoder.decode(chunk, { stream: true });
  }

  return { url: response.url, status: response.status, type, text: text + decoder.decode(), bytes };
}

function contentOf(header: string): { type: string; decoder: TextDecoder } {
  const unsupported = (problem: string) =>
    new SkillError('CONTENT_UNSUPPORTED', `The content type "${header}" ${problem}.`, {
      suggestion: 'Look for an HTML, JSON or plain text version of this resource.',
    });

  let content: { type: string; decoder: TextDecoder };
  try {
    const { essence, params } = new MIMEType(header);
    content = { type: essence, decoder: new TextDecoder(params.get('charset') ?? 'utf-8') };
  } catch {
    throw unsupported('is malformed or names an unknown charset');
  }
  if (!TEXT_TYPE.test(content.type)) throw unsupported('is not text');
  return content;
}

function statusError({ status, url, headers }: Response): SkillError {
  const retryable = status === 408 || status === 429 || status >= 500;
  return new SkillError('UPSTREAM_STATUS', `${new URL(url).host} answered with HTTP ${status}.`, {
    retryable,
    retry_after_ms: retryable ? retryAfterMs(headers.get('retry-after')) : undefined,
    suggestion: retryable ? 'Try again later.' : 'Check the URL, and that it needs no login.',
    details: { status },
  });
}

/** Retry-After holds either seconds or a date. */
function retryAfterMs(header: string | null): number | undefined {
  if (header === null) return undefined;
  const wait = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isSafeInteger(wait) ? Math.max(wait, 0) : undefined;
}
