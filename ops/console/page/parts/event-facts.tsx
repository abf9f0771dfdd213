import type { MeshEvent } from '../../../../contracts/messages/events.js';
import type { Usage } from '../../../../contracts/messages/usage.js';
import { counted, duration, percent, shortId } from '../format.js';
import { Bar, Json, type Tone } from './marks.js';

const TONES: [RegExp, Tone][] = [
  [/failed|crashed|lost|rejected|opened|rolled_back/, 'bad'],
  [/retried|requested|denied/, 'warn'],
  [/completed|closed|approved|promoted|joined/, 'good'],
  [/^(route|rollout)/, 'info'],
];

export const toneOf = ({ type }: MeshEvent): Tone =>
  TONES.find(([types]) => types.test(type))?.[1] ?? 'plain';

function usageOf({ input_tokens = 0, output_tokens = 0, upstream_ms }: Usage = {}): unknown[] {
  const tokens = input_tokens + output_tokens;
  return [upstream_ms && `${duration(upstream_ms)} upstream`, tokens && counted(tokens, 'token')];
}

function particulars(event: MeshEvent): unknown[] {
  switch (event.type) {
    case 'call.completed':
    case 'call.failed':
      return [
        event.type === 'call.failed' && event.bad_fields?.join(', '),
        event.attempts > 1 && counted(event.attempts, 'attempt'),
        ...(event.policies ?? []).map((name) => `policy ${name}`),
        event.step && `step ${event.step}`,
        ...(['cached', 'fallback', 'queued', 'dry_run'] as const).map(
          (mark) => event[mark] && mark.replace('_', ' '),
        ),
        ...usageOf(event.usage),
      ];
    case 'call.retried':
      return [`attempt ${event.attempt}`];
    case 'skill.crashed':
      return [
        event.isolated ? 'its input ended a child process' : 'its input is refused',
        `${counted(event.runners_lost.length, 'runner')} lost`,
      ];
    case 'route.decided':
      return event.candidates?.[0]
        ? event.candidates.map(({ name, score }) => `${name} ${Number(score).toFixed(2)}`)
        : ['no skill fits'];
    case 'route.feedback':
      return [event.helpful ? 'the right skill' : 'the wrong skill'];
    case 'context.changed':
      return [`${event.zone} zone`, event.ended ? 'ended' : event.keys?.join(', ')];
    case 'approval.approved':
    case 'approval.denied':
      return [`by ${event.approver}`];
    case 'rollout.started':
    case 'rollout.advanced':
      return ['mode' in event && event.mode, percent(event.percent / 100)];
    default: {
      const { state, cause, reason, message, outcome } = event as Record<string, string>;
      return [state, cause, reason, message, outcome];
    }
  }
}

/** What sets an event apart from others of its type, in a few words. */
export const gistOf = (event: MeshEvent): string =>
  [
    'error_code' in event && event.error_code,
    ...particulars(event),
    'runner_id' in event && event.runner_id && `runner ${shortId(event.runner_id)}`,
  ]
    .filter(Boolean)
    .join(' · ');

export const EventDetails = ({ event }: { event: MeshEvent }) =>
  event.type === 'route.decided' ? (
    <div class="stack">
      {event.query && <p>“{event.query}”</p>}
      <ol class="scores" aria-label="Candidates">
        {event.candidates.map(({ name, score }) => (
          <li key={name}>
            <code>{name}</code> <Bar share={score} /> {score.toFixed(2)}
          </li>
        ))}
      </ol>
      <details>
        <summary>The whole event</summary>
        <Json value={event} />
      </details>
    </div>
  ) : (
    <Json value={event} />
  );
