import type { ComponentChildren } from 'preact';
import type { EventIds, MeshEvent } from '../../../../contracts/messages/events.js';
import type { LiveEvents } from '../data/events.js';
import { skillHref, traceHref } from '../data/route.js';
import { clock, duration, shortId } from '../format.js';
import { EventDetails, gistOf, toneOf } from './event-facts.js';
import { Table } from './layout.js';
import { Badge } from './marks.js';
import { Loaded } from './states.js';

type AnyEvent = MeshEvent &
  EventIds & {
    skill?: string;
    version?: string;
    agent?: string;
    user?: string;
    duration_ms?: number;
  };

interface Opening {
  /** The id of the event whose details are shown. */
  open?: string;
  onOpen?(id: string | undefined): void;
}

function Row({ event, open, onOpen }: Opening & { event: AnyEvent }) {
  const { id, skill, version, agent, user, duration_ms, trace_id = event.decision_id } = event;
  const isOpen = open === id;
  const type = <Badge tone={toneOf(event)}>{event.type}</Badge>;
  const gist = gistOf(event);

  return (
    <>
      <tr>
        <td class="muted">{clock(event.time)}</td>
        <td>
          {onOpen ? (
            <button
              type="button"
              class="bare"
              aria-expanded={isOpen}
              onClick={() => onOpen(isOpen ? undefined : id)}
            >
              {type}
            </button>
          ) : (
            type
          )}
        </td>
        <td title={skill}>
          {skill && <a href={skillHref(skill)}>{skill}</a>} <span class="muted">{version}</span>
        </td>
        <td title={user ? `${agent} for ${user}` : agent}>
          {agent} <span class="muted">{user}</span>
        </td>
        <td title={gist} class={event.type === 'call.completed' ? 'muted' : ''}>
          {gist}
        </td>
        <td class="number">{duration_ms !== undefined && duration(duration_ms)}</td>
        <td>
          {trace_id && (
            <a href={traceHref(trace_id)}>
              <code>{shortId(trace_id)}</code>
            </a>
          )}
        </td>
      </tr>
      {isOpen && (
        <tr class="details">
          <td colSpan={7}>
            <EventDetails event={event} />
          </td>
        </tr>
      )}
    </>
  );
}

interface Props extends Opening {
  live: LiveEvents;
  empty: ComponentChildren;
}

export const EventTable = ({ live, empty, ...opening }: Props) => (
  <Loaded from={live}>
    {({ events }) =>
      events.length === 0 ? (
        empty
      ) : (
        <div class="events" onPointerMove={live.hold} onFocusIn={live.hold}>
          <Table columns={['Time', 'Event', 'Skill', 'Agent', 'Details', '#Took', 'Trace']}>
            {events.map((event) => (
              <Row key={event.id} event={event} {...opening} />
            ))}
          </Table>
        </div>
      )
    }
  </Loaded>
);
