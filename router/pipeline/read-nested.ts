import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { MAX_NESTING } from '../../contracts/limits.js';
import { undeclaredCall } from '../../contracts/manifest/nesting.js';
import { ANONYMOUS } from '../../contracts/names.js';
import { isObject } from '../../util/json.js';
import { isHookCall } from '../policies/hook-call.js';
import type { Rights } from '../teams/rights.js';
import { ancestryOf, type Call, callWith } from './call.js';
import { readCall } from './read-call.js';

function refusalOf(parent: Call, skill: string): Failure | undefined {
  const line = ancestryOf(parent);
  const names = line.map((call) => call.request.skill);
  // A policy's hook may use the very skill whose call it judges.
  const sinceHook = names.slice(Math.max(line.findLastIndex(isHookCall), 0));

  if (sinceHook.includes(skill)) {
    return failure('FORBIDDEN', `A skill may not call itself: ${[...names, skill].join(' → ')}.`);
  }
  if (names.length > MAX_NESTING) {
    return failure('FORBIDDEN', `Calls may nest at most ${MAX_NESTING} levels deep.`);
  }
  return parent.skill && undeclaredCall(parent.skill.manifest, skill);
}

/** Its context, its trace and its deadline come from the parent alone. */
export function nestedIn(parent: Call, call: Call): Call {
  const { session_id, task_id } = parent.request;

  return callWith(call, {
    request: { ...call.request, session_id, task_id },
    parent,
    depth: parent.depth + 1,
    traceId: parent.traceId,
    deadline: call.deadline.noLaterThan(parent.deadline.at),
    isCancelled: parent.isCancelled,
    refusal: call.refusal ?? refusalOf(parent, call.request.skill),
  });
}

/** A call that a running skill makes. Its parent is one that the router knows to be running. */
export function readNested(
  body: Outcome,
  rights: Rights,
  running: (id: string) => Call | undefined,
): Call {
  const id = body.ok && isObject(body.data) ? body.data.parent : undefined;
  const parent = typeof id === 'string' ? running(id) : undefined;
  const call = readCall(body, parent ?? { agent: ANONYMOUS }, rights);

  if (parent) return nestedIn(parent, call);

  const orphaned = failure('FORBIDDEN', 'parent: no such call is running for this owner.');
  return callWith(call, { refusal: call.refusal ?? orphaned });
}
