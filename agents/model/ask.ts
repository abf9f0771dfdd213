import type { Answer, Outcome } from '../../contracts/answer.js';
import { cancelled, failure } from '../../contracts/errors.js';
import type { FindRequest, Shortlist } from '../../contracts/messages/find.js';
import { isSampled, traceIdIn } from '../../contracts/messages/trace.js';
import { randomHex } from '../../util/ids.js';
import { canonicalJson, type JsonObject } from '../../util/json.js';
import type { CallingMesh } from '../offer/approval.js';
import { exactOffer, type Offer, type OfferOptions } from '../offer/offer.js';
import { Conversation } from './conversation.js';
import { endpointOf, type ModelOptions } from './endpoint.js';

const MOST_CALLS = 10;

/** Error codes that a model can fix by correcting its call. */
const MISTAKE = /^(INPUT_(MISSING_FIELD|INVALID_FORMAT|OUT_OF_RANGE)|SKILL_NOT_FOUND)$/;

const REPEATED = {
  code: 'CALL_REPEATED',
  message: 'It was not run again. This is its earlier result.',
};

export interface AskOptions
  extends Omit<FindRequest, 'query'>,
    Partial<Omit<OfferOptions<'openai' | 'prompt'>, 'images'>> {
  model?: ModelOptions;
}

export interface AskedCall {
  skill: string;
  /** Absent if the model wrote a call that could not be read. */
  input?: JsonObject;
  answer: Answer;
}

interface FinalText {
  text: string;
  /** The model ran out of tokens. */
  truncated: boolean;
}

/** Even a failure lists the calls that were made, since they may have had effects. */
export type Asked = Outcome<FinalText> & {
  calls: AskedCall[];
  trace_id: string;
  decision_id?: string;
};

interface Mesh extends CallingMesh {
  find(query: string, options: Omit<FindRequest, 'query'>): Promise<Outcome<Shortlist>>;
}

const sameCall = (one: object) => (other: AskedCall) =>
  canonicalJson(one) === canonicalJson({ skill: other.skill, input: other.input });

async function converse(
  conversation: Conversation,
  offer: Offer,
  calls: AskedCall[],
  signal: AbortSignal | undefined,
): Promise<Outcome<FinalText>> {
  let corrected = false;
  let hasIdled = false;

  for (;;) {
    const reply = await conversation.next();
    if (!reply.ok) return reply;

    const { text, truncated, calls: wanted } = reply.data;
    if (wanted.length === 0 && !text && !calls.at(-1)?.answer.ok) {
      const why = truncated ? ': it ran out of tokens' : '';
      return failure('MODEL_FAILED', `The model gave neither a call nor an answer${why}.`);
    }
    if (wanted.length === 0) return { ok: true, data: { text, truncated } };

    const before = calls.length;

    for (const call of wanted) {
      if (signal?.aborted) return cancelled();

      const meant = offer.resolve(call.name, call.args);
      const done = meant.ok && calls.filter(sameCall(meant.data)).find((it) => it.answer.ok);
      if (done) {
        conversation.tell(call, { ...done.answer, warnings: [REPEATED] });
        continue;
      }

      if (calls.length === MOST_CALLS) {
        return failure('MODEL_FAILED', `The model had not finished after ${MOST_CALLS} calls.`);
      }

      const answer = await offer.invoke(call.name, call.args, { signal });
      calls.push({ ...(meant.ok ? meant.data : { skill: call.name }), answer });

      if (!answer.ok && (corrected || !MISTAKE.test(answer.error.code))) {
        return { ok: false, error: answer.error };
      }
      conversation.tell(call, answer);
    }

    // Stop when the model has twice made no new call. It was told the first time that it is
    // repeating itself.
    const isIdle = calls.length === before;
    if (isIdle && hasIdled) return { ok: true, data: { text: '', truncated: false } };

    hasIdled ||= isIdle;
    corrected = calls.some(({ answer }) => !answer.ok);
  }
}

export async function askModel(
  mesh: Mesh,
  request: string,
  options: AskOptions = {},
): Promise<Asked> {
  const { top_k, tags, on_behalf_of, session_id, format = 'openai' } = options;
  const trace_id = options.trace_id ?? traceIdIn(options.traceparent) ?? randomHex();
  const facts = { calls: [] as AskedCall[], trace_id };

  const endpoint = endpointOf(options.model);
  if (!endpoint.ok) return { ...endpoint, ...facts };

  // A find that names a trace is exported as a span of it.
  const traced = isSampled(options.traceparent) ? { trace_id } : {};
  const found = await mesh.find(request, { top_k, tags, on_behalf_of, session_id, ...traced });
  if (!found.ok) return { ...found, ...facts };

  const { decision_id, skills } = found.data;
  const offer = exactOffer(found.data, { ...options, format, trace_id }, mesh);
  const conversation = new Conversation(endpoint.data, offer, request);

  const outcome = offer.skills[0]
    ? await converse(conversation, offer, facts.calls, options.model?.signal)
    : nothingToOffer(skills.length > 0);
  return { ...outcome, ...facts, decision_id };
}

const nothingToOffer = (foundAny: boolean) =>
  foundAny
    ? failure('REQUEST_INVALID', 'The token budget is too small for any skill that fits.')
    : failure('SKILL_NOT_FOUND', 'No skill fits this request.', {
        suggestion: 'Put it in other words, or tell the user that it cannot be done.',
      });
