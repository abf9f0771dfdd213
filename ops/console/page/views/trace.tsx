import type { Finding } from '../../../trace/finding.js';
import { PLACES } from '../../../trace/places.js';
import { useAnswer } from '../data/answers.js';
import { clock, duration } from '../format.js';
import { Card, Heading } from '../parts/layout.js';
import { Empty, Loaded, Notice } from '../parts/states.js';
import type { ViewProps } from './view.js';
import { Waterfall } from './waterfall.js';

const MOST_FINDINGS = 5;

const Verdict = ({ fault, reason, recovered }: Finding) => (
  <Notice tone={recovered ? 'warn' : 'bad'}>
    <strong>
      {recovered ? 'It got past a fault in' : 'The fault lies in'} {PLACES[fault]}.
    </strong>{' '}
    {reason}
  </Notice>
);

export function Trace({ route: { item: id } }: ViewProps) {
  const found = useAnswer('trace', { id });
  const { trace } = found.data ?? {};

  const reload = (
    <button type="button" onClick={found.refresh}>
      Reload
    </button>
  );

  return (
    <>
      <Heading title="Trace" aside={reload}>
        <code>{id}</code>
        {trace && ` · began at ${clock(trace.started_at)} · took ${duration(trace.duration_ms)}`}
      </Heading>

      <Loaded from={found}>
        {({ trace, truncated }) =>
          trace ? (
            <>
              {truncated && <Notice tone="warn">It has more events than can be shown.</Notice>}
              {!trace.verdict && <Notice tone="good">The record shows no fault.</Notice>}
              {trace.findings.slice(0, MOST_FINDINGS).map((finding) => (
                <Verdict key={finding.event_id} {...finding} />
              ))}
              <Card>
                <Waterfall trace={trace} />
              </Card>
            </>
          ) : (
            <Card>
              <Empty icon="traces" title="Nothing is on record under this id">
                A call is recorded when it ends, and old events are dropped.
              </Empty>
            </Card>
          )
        }
      </Loaded>
    </>
  );
}
