import { setTimeout as delay } from 'node:timers/promises';
import {
  type FetchLike,
  isJsonContentType,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type StreamableHTTPClientTransportOptions,
  type Transport,
} from '@modelcontextprotocol/client';
import { createParser, type EventSourceParser } from 'eventsource-parser';
import { MAX_MESSAGE_BYTES } from '../../../contracts/limits.js';
import { unmarkLongNumbers } from '../../../util/json-text.js';
import { REFUSAL_PAUSE_MS } from '../../http/retry-after.js';
import type { Service } from '../file/address.js';
import { DeniedError, isDenial } from './denied.js';
import { withLaterRounds } from './later-rounds.js';
import { incoming } from './messages.js';
import { Pause, PausedError } from './pause.js';
import { refusalBody } from './refusal-body.js';

const tooLong = () => new Error(`a message is longer than ${MAX_MESSAGE_BYTES} characters`);

/** What is not JSON stays as it is: a URL in an `endpoint` event, or a fault for the SDK to name. */
function forSdk(text: string): string {
  try {
    return JSON.stringify(incoming(text));
  } catch {
    return text;
  }
}

function jsonBody(): TransformStream<string, string> {
  let text = '';

  return new TransformStream({
    transform(part) {
      text += part;
      if (text.length > MAX_MESSAGE_BYTES) throw tooLong();
    },
    flush: (output) => output.enqueue(forSdk(text)),
  });
}

function eventStream(onEndpoint?: () => void): TransformStream<string, string> {
  let parser: EventSourceParser;

  return new TransformStream({
    start(output) {
      parser = createParser({
        maxBufferSize: MAX_MESSAGE_BYTES,
        onRetry: (ms) => output.enqueue(`retry: ${ms}\n\n`),
        onError: ({ type }) => type === 'max-buffer-size-exceeded' && output.error(tooLong()),

        onEvent({ id, event = 'message', data }) {
          if (event === 'endpoint') onEndpoint?.();

          const lines = forSdk(data).replaceAll('\n', '\ndata: ');
          const idLine = id === undefined ? '' : `id: ${id}\n`;
          output.enqueue(`${idLine}event: ${event}\ndata: ${lines}\n\n`);
        },
      });
    },
    transform: (part) => parser.feed(part),
  });
}

function translated(response: Response, onEndpoint?: () => void): Response {
  const type = response.headers.get('content-type') ?? '';
  const isEvents = /^text\/event-stream/i.test(type);
  if (!response.ok || !response.body || !(isEvents || isJsonContentType(type))) return response;

  const body = response.body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(isEvents ? eventStream(onEndpoint) : jsonBody())
    .pipeThrough(new TextEncoderStream());
  return new Response(body, response);
}

/** The SDK repeats some arguments in `Mcp-Param` headers, so a marked number may be there too. */
function unmarked(init: RequestInit): RequestInit {
  const headers = new Headers(init.headers);

  for (const [name, value] of [...headers]) {
    const json = JSON.stringify(value);
    const number = unmarkLongNumbers(json);
    if (number !== json) headers.set(name, number);
  }

  const body = typeof init.body === 'string' ? unmarkLongNumbers(init.body) : init.body;
  return { ...init, headers, body };
}

/** Sends nothing during a pause, and begins one if the answer asks for it. */
function fetchFor(service: Service, pause: Pause, onEndpoint?: () => void): FetchLike {
  const { fetch, onDenied } = service;

  return async (url, init = {}) => {
    // The SSE transport's session depends on its stream, so that request waits out a pause rather
    // than fail.
    if (init.method !== 'POST') await pause.over(init.signal ?? undefined);
    if (pause.remainingMs > 0) throw new PausedError(429, pause.remainingMs);

    const response = await fetch(url, unmarked(init));
    if (onDenied && isDenial(response)) {
      const error = new DeniedError(response.status, await refusalBody(response));
      onDenied(error);
      throw error;
    }
    if (!pause.follow(response)) return translated(response, onEndpoint);

    throw new PausedError(response.status, pause.remainingMs, await refusalBody(response));
  };
}

/**
 * Opens a GET stream of Streamable HTTP. Calls work without it, so a refusal delays only this request.
 * It waits and does not fail, since a stream that is opened again may bring the result of a call.
 */
async function openStream(
  url: string | URL,
  init: RequestInit,
  { fetch }: Service,
  callPause: Pause,
) {
  const signal = init.signal ?? undefined;
  const streamPause = new Pause();

  for (;;) {
    await callPause.over(signal);

    const response = await fetch(url, init);
    if (!streamPause.follow(response)) return translated(response);

    await response.body?.cancel().catch(() => {});
    await delay(Math.max(streamPause.remainingMs, REFUSAL_PAUSE_MS), undefined, { signal });
  }
}

export function streamableTransport(
  service: Service,
  pause: Pause,
  session?: Pick<StreamableHTTPClientTransportOptions, 'sessionId' | 'protocolVersion'>,
): Transport {
  const { url, headers } = service;
  // An SSE server that ignores the method opens a stream for a POST, and would never answer it.
  const post = withLaterRounds(fetchFor(service, pause, () => void transport.close()));
  const fetch: FetchLike = (url, init) =>
    init?.method === 'GET' ? openStream(url, init, service, pause) : post(url, init);
  const transport = new StreamableHTTPClientTransport(url, {
    requestInit: { headers },
    fetch,
    ...session,
  });

  return transport;
}

/**
 * The SDK's SSE transport puts the status of a refused message only into its error's text. This
 * throws what the other transport does, so that a call that was turned away is known to be.
 */
const withStatusErrors =
  (fetch: FetchLike): FetchLike =>
  async (url, init) => {
    const response = await fetch(url, init);
    const { status } = response;
    if (init?.method !== 'POST' || status < 400) return response;

    const text = await response.text().catch(() => '');
    const message = `Error POSTing to endpoint (HTTP ${status}): ${text}`;
    throw new SdkHttpError(SdkErrorCode.ClientHttpNotImplemented, message, { status });
  };

export function sseTransport(service: Service, pause: Pause): Transport {
  const { url, headers } = service;
  const fetch = withStatusErrors(fetchFor(service, pause));

  return new SSEClientTransport(url, { requestInit: { headers }, fetch });
}
