import { useState } from 'preact/hooks';
import { useEvents } from '../data/events.js';
import { setQuery } from '../data/route.js';
import { Search } from '../parts/controls.js';
import { EventTable } from '../parts/event-table.js';
import { Icon } from '../parts/icon.js';
import { Card, Heading } from '../parts/layout.js';
import { Empty } from '../parts/states.js';
import type { ViewProps } from './view.js';

const ROWS = 200;

const TYPES: Record<string, string> = {
  '': 'All events',
  call: 'Calls',
  'call.failed': 'Failed calls',
  'call.retried': 'Retries',
  route: 'Finds and feedback',
  approval: 'Approvals',
  job: 'Jobs',
  context: 'Context',
  breaker: 'Breakers',
  skill: 'Skills',
  runner: 'Runners',
  rollout: 'Rollouts',
};

export function Events({ route }: ViewProps) {
  const { type = '', text } = route.query;
  // An event that is open must not scroll away, so opening one pauses too.
  const [{ paused, open }, setState] = useState<{ paused?: boolean; open?: string }>({});
  const live = useEvents({ type, text }, ROWS, paused);

  const pace = live.data?.more
    ? 'They come faster than they can be shown, so some are skipped. Narrow the filter to see more.'
    : `The latest ${ROWS}, as they happen.`;

  return (
    <>
      <Heading title="Events">{paused ? 'Paused.' : pace}</Heading>

      <div class="row">
        <Search
          label="Filter by skill, agent, user, code or id"
          value={text}
          onInput={(text) => setQuery({ text })}
        />
        <select
          aria-label="Type of event"
          value={type}
          onChange={({ currentTarget }) => setQuery({ type: currentTarget.value })}
        >
          {Object.entries({ ...TYPES, [type]: TYPES[type] ?? type }).map(([value, name]) => (
            <option key={value} value={value}>
              {name}
            </option>
          ))}
        </select>
        <button
          type="button"
          class={paused ? 'primary' : ''}
          onClick={() => setState({ paused: !paused })}
        >
          <Icon name={paused ? 'playground' : 'pause'} /> {paused ? 'Resume' : 'Pause'}
        </button>
      </div>

      <Card>
        <EventTable
          live={live}
          open={open}
          onOpen={(open) => setState({ paused: true, open })}
          empty={
            <Empty icon="events" title={type || text ? 'No event matches' : 'No events yet'}>
              New ones will appear here. For older ones, use <code>skillmesh tail --since</code>.
            </Empty>
          }
        />
      </Card>
    </>
  );
}
