import { type Static, Type } from '@sinclair/typebox';
import { CallFacts, Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import { reader } from '../../contracts/schema/reader.js';
import { jsonFlaw } from '../../util/json.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { clip, utf8 } from '../../util/text.js';
import { maskOf } from '../config/secrets.js';
import { MAX_RESPONSE_BYTES, type Reply, Sender } from '../http/sender.js';
import type { TokenSource } from './token.js';

const RemoteAnswer = Type.Intersect([
  Outcome(Type.Unknown()),
  Type.Partial(Type.Pick(CallFacts, ['call_id', 'warnings', 'effect_report'])),
]);
export type RemoteAnswer = Static<typeof RemoteAnswer>;

const readAnswer = reader(RemoteAnswer, 'the answer');

export interface NoAnswer {
  cause: string;
  /** False if the gateway cannot have acted on the request. */
  mayHaveArrived: boolean;
}

interface GatewayRequest {
  method?: 'POST' | 'DELETE';
  /** Below `/v1`. */
  path: readonly string[];
  query?: Record<string, string | number | boolean | string[] | undefined>;
  headers?: Record<string, string>;
  body?: unknown;
}

function queryText(query: GatewayRequest['query'] = {}): string {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value): [string, string] => [name, `${value}`]),
  );
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

function parsed(body: Buffer): unknown {
  try {
    return parseJson(utf8.decode(body));
  } catch {
    return undefined;
  }
}

function answerIn({ status, body }: Reply): RemoteAnswer | NoAnswer {
  if (body === 'cut off') return { cause: 'its answer was cut off', mayHaveArrived: true };
  if (body === 'too large') {
    const failed = failure('PAYLOAD_TOO_LARGE', `The answer is over ${MAX_RESPONSE_BYTES} bytes.`);
    return { ...failed, call_id: 'unknown' };
  }

  const answer = readAnswer(parsed(body));
  if (!answer.ok) {
    // It is a proxy's. One that redirects or refuses has not passed the request on.
    const wasRefused = status >= 300 && status < 500 && status !== 408;
    return { cause: `HTTP ${status}, and not from a gateway`, mayHaveArrived: !wasRefused };
  }

  const flaw = jsonFlaw(answer.data.ok ? answer.data.data : answer.data.error.details);
  return flaw
    ? { ...failure('OUTPUT_INVALID', `The answer holds ${flaw}.`), call_id: 'unknown' }
    : answer.data;
}

/** The HTTP API of another mesh. */
export class Gateway {
  private constructor(
    private readonly sender: Sender,
    private readonly base: string,
    private readonly token: TokenSource,
  ) {}

  static async at(url: string, token: TokenSource): Promise<Gateway> {
    const { origin } = new URL(url);
    return new Gateway(await Sender.to(origin), `${url.slice(origin.length)}/v1`, token);
  }

  /** Sends the request once. Never rejects. */
  async ask(request: GatewayRequest, signal: AbortSignal): Promise<RemoteAnswer | NoAnswer> {
    let token: string;
    try {
      token = await this.token();
      signal.throwIfAborted();
    } catch (error) {
      return { cause: messageOf(error), mayHaveArrived: false };
    }

    const { method = 'GET', path, query, body } = request;
    const reply = await this.sender.send(
      {
        method,
        path: [this.base, ...path.map(encodeURIComponent)].join('/') + queryText(query),
        headers: {
          'user-agent': 'skillmesh',
          ...request.headers,
          ...(body !== undefined && { 'content-type': 'application/json' }),
          ...(token && { authorization: `Bearer ${token}` }),
        },
        body: body === undefined ? undefined : Buffer.from(toJson(body)),
      },
      signal,
    );
    if ('cause' in reply) return { cause: reply.cause, mayHaveArrived: reply.connected };

    const answer = answerIn(reply);
    if ('cause' in answer || answer.ok || answer.call_id) return answer;

    // The gateway itself has refused, and the runner may log why.
    const message = clip(maskOf([token])(answer.error.message), 1000);
    return { ...answer, error: { ...answer.error, message } };
  }

  close(): Promise<void> {
    return this.sender.close();
  }
}
