import { type EventOf, isCallEvent } from '../../contracts/events.js';
import type { Finding } from './finding.js';
import type { Span } from './tree.js';

/** Was the right skill offered, and was it taken? Only feedback or an operator knows which that is. */
export function judgeDecision(
  { event: decision, children }: Span<EventOf<'route.decided'>>,
  expected: string | undefined,
): Finding | undefined {
  const events = children.map(({ event }) => event);
  const feedback = events.filter((it) => it.type === 'route.feedback');
  const calls = events.filter(isCallEvent);
  const [chosen] = calls;

  const offered = decision.candidates.map(({ name }) => name);
  const opinions = new Map(feedback.map(({ skill, helpful }) => [skill, helpful]));
  const right = expected ?? feedback.findLast((it) => opinions.get(it.skill))?.skill;

  const shortlist = (reason: string): Finding => ({
    fault: 'shortlist',
    reason,
    event_id: decision.id,
    skill: right,
  });
  const choice = (reason: string): Finding => ({
    fault: 'choice',
    reason,
    event_id: (chosen ?? decision).id,
    skill: chosen?.skill,
    recovered: calls.some((it) => it.skill === right && it.type === 'call.completed') || undefined,
  });

  if (right) {
    const place = offered.indexOf(right) + 1;
    if (place === 0) return shortlist(`${right} was the right skill, and find did not offer it.`);
    if (chosen?.skill === right) return undefined;

    const instead = chosen ? `chose ${chosen.skill}` : 'called nothing with this decision_id';
    return choice(
      `${right} was offered in place ${place} of ${offered.length}, and the model ${instead}.`,
    );
  }

  if (offered.length === 0) return shortlist('find offered no skill at all.');

  if (chosen?.skill && !offered.includes(chosen.skill)) {
    return choice(`The model chose ${chosen.skill}, which was not offered.`);
  }
  // A call that failed explains the complaint by itself.
  if (chosen?.type !== 'call.completed' || opinions.get(chosen.skill) !== false) return undefined;

  return offered.length === 1
    ? shortlist(`Feedback says that ${chosen.skill} did not help, and nothing else was offered.`)
    : choice(`Feedback says that ${chosen.skill} did not help, but not which skill would have.`);
}
