import { useState } from 'preact/hooks';
import type { Point, Range } from '../../activity/series.js';
import { OFTEN_MS, useAnswer } from '../data/answers.js';
import { type Route, setQuery } from '../data/route.js';
import { duration, percent, rate } from '../format.js';
import { Chart, type Line } from './chart.js';
import { Choice } from './controls.js';
import { Loaded } from './states.js';

const shareOf = (field: 'failed' | 'refused') => (point: Point) =>
  point.calls > 0 ? point[field] / point.calls : null;

const RATE: Line[] = [{ name: 'Calls a second', tone: 'info', of: (it) => it.calls / it.seconds }];

const ERRORS: Line[] = [
  { name: 'Failed', tone: 'bad', of: shareOf('failed') },
  { name: 'Refused', tone: 'plain', of: shareOf('refused') },
];

const LATENCY: Line[] = [
  { name: 'p50', tone: 'good', of: (it) => it.p50_ms },
  { name: 'p95', tone: 'info', of: (it) => it.p95_ms },
];

const rangeIn = ({ query }: Route): Range => (query.range === '1h' ? '1h' : '5m');

export const RangeChoice = ({ route }: { route: Route }) => (
  <Choice<Range>
    label="Time range of the charts"
    value={rangeIn(route)}
    options={[
      ['5m', '5 minutes'],
      ['1h', '1 hour'],
    ]}
    onChange={(range) => setQuery({ range })}
  />
);

/** Rate, errors and latency, with one cursor for all three. */
export function Traffic({ route, skill }: { route: Route; skill?: string }) {
  const series = useAnswer('series', { range: rangeIn(route), skill }, OFTEN_MS);
  const [picked, onPick] = useState<number>();

  return (
    <Loaded from={series}>
      {(points) => {
        const all = { points, picked, onPick };

        return (
          <div class="columns charts">
            <Chart {...all} title="Rate" lines={RATE} text={rate} least={1} />
            <Chart {...all} title="Errors" lines={ERRORS} text={percent} least={0.02} />
            <Chart {...all} title="Latency" lines={LATENCY} text={duration} least={10} />
          </div>
        );
      }}
    </Loaded>
  );
}
