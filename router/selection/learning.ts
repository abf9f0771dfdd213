import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import {
  Feedback,
  Forgetting,
  type Forgotten,
  type Lesson,
} from '../../contracts/messages/find.js';
import { namesOf, type Principal } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import type { Decisions } from './decisions.js';
import type { FindingNeeds } from './finding.js';
import type { Lessons } from './lessons.js';

const readFeedback = reader(Feedback, 'the request');
const readForgetting = reader(Forgetting, 'the request');

const unknownDecision = (id: string) =>
  failure('REQUEST_INVALID', `decision_id: this agent has made no find with the id ${id}.`, {
    suggestion: 'Give feedback within an hour of the find, as the same agent and user.',
  });

const noRoom = () =>
  failure('OVERLOADED', 'There is no room for more judged requests.', {
    retryable: false,
    suggestion: 'An operator can make room with "skillmesh forget".',
  });

/** Answers `skill.feedback` and `skill.admin.forget`. */
export function learning(services: FindingNeeds, decisions: Decisions, lessons: Lessons) {
  const { access, teams, settings, emit } = services;

  async function feedback(body: unknown, who: Principal): Promise<Outcome<Lesson>> {
    const request = readFeedback(body);
    if (!request.ok) return request;

    const { decision_id, helpful = true } = request.data;
    const stored = await decisions.get(who, decision_id);
    if (!stored) return failure('SKILL_UNAVAILABLE', 'The store of decisions cannot be reached.');
    if (!stored.value) return unknownDecision(decision_id);

    const { trace_id, called, request: text } = stored.value;
    const skill = request.data.skill ?? called;

    const rights = teams.of(who);
    if (skill && !access.resolve(rights, { skill }).ok) return access.unknown(rights, skill);

    emit({ type: 'route.feedback', trace_id, ...namesOf(who), decision_id, skill, helpful });

    const mayKeep = settings.current.routing?.keep_requests !== 'none';
    if (!skill || !text || !mayKeep) return { ok: true, data: { skill, learned: false } };

    const learned = await lessons.add(who.agent, skill, text, helpful);
    return learned ? { ok: true, data: { skill, learned } } : noRoom();
  }

  async function forget(body: unknown): Promise<Outcome<Forgotten>> {
    const request = readForgetting(body);
    return request.ok
      ? { ok: true, data: { requests: await lessons.forget(request.data) } }
      : request;
  }

  return { feedback, forget };
}
