import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { MAX_TIMEOUT_MS } from '../../contracts/limits.js';
import { Invocation } from '../../contracts/messages/agent.js';
import { traceIdIn } from '../../contracts/messages/trace.js';
import type { Principal } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import { newId, randomHex } from '../../util/ids.js';
import { isObject, jsonFlaw } from '../../util/json.js';
import { JsonValue } from '../../util/json-value.js';
import { isNumber } from '../../util/numbers.js';
import type { Rights } from '../teams/rights.js';
import { type Call, History } from './call.js';
import { Deadline } from './deadline.js';

const never = () => false;

const readInvocation = reader(Invocation, 'the request');

function read(body: Outcome): Outcome<Invocation> {
  const request = body.ok ? readInvocation(body.data) : body;
  if (!request.ok) return request;

  if (Object.hasOwn(request.data, '__proto__')) {
    return failure('REQUEST_INVALID', 'The request holds a "__proto__" key.');
  }

  const flaw = jsonFlaw(request.data.input);
  return flaw ? failure('REQUEST_INVALID', `The input holds ${flaw}.`) : request;
}

/** Enough of a refused request for its sender to recognise the answer. */
function salvage(body: Outcome): Invocation {
  const { id, trace_id } = body.ok && isObject(body.data) ? body.data : {};
  const label = (value: unknown) =>
    typeof value === 'string' && value.length <= 256 ? value : undefined;

  return { skill: '', id: isNumber(id) ? (id as number) : label(id), trace_id: label(trace_id) };
}

/** Even a request that cannot be read becomes a call, so that it is answered and observed. */
export function readCall(
  body: Outcome,
  { agent, user }: Principal,
  rights: Rights,
  startedAt = performance.now(),
): Call {
  const outcome = read(body);
  const request = outcome.ok ? outcome.data : salvage(body);
  const input = request.input === undefined ? {} : request.input;

  return {
    callId: newId(),
    traceId: request.trace_id || traceIdIn(request.traceparent) || randomHex(),
    agent,
    user,
    rights,
    request,
    refusal: outcome.ok ? undefined : outcome,
    parent: undefined,
    depth: 0,
    step: undefined,
    isFallback: false,
    isShadow: false,
    job: undefined,
    startedAt,
    deadline: new Deadline(startedAt + (request.timeout_ms ?? MAX_TIMEOUT_MS)),
    isCancelled: never,
    skill: undefined,
    op: request.dry_run ? 'dry_run' : undefined,
    sent: new JsonValue(input),
    input,
    history: new History(),
    attached: undefined,
  };
}
