import { useState } from 'preact/hooks';
import { useEvents } from '../data/events.js';
import { traceHref } from '../data/route.js';
import { Search } from '../parts/controls.js';
import { EventTable } from '../parts/event-table.js';
import { LatestFailures } from '../parts/failures.js';
import { Card, Heading } from '../parts/layout.js';
import { Empty } from '../parts/states.js';

const ROWS = 8;

export function Traces() {
  const [id, setId] = useState('');
  const completed = useEvents({ type: 'call.completed' }, ROWS);

  function open(event: Event) {
    event.preventDefault();
    location.hash = traceHref(id.trim());
  }

  return (
    <>
      <Heading title="Traces">One request from end to end, and where its fault lies.</Heading>

      <form class="row" onSubmit={open}>
        <Search label="The id of a trace, call, find, job or approval" value={id} onInput={setId} />
        <button type="submit" class="primary">
          Open
        </button>
      </form>

      <LatestFailures most={ROWS} />

      <Card title="Latest successes">
        <EventTable
          live={completed}
          empty={<Empty icon="traces" title="None in the last hour" />}
        />
      </Card>
    </>
  );
}
