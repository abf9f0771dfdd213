import type { ComponentChildren } from 'preact';
import type { StatsRow } from '../../../stats/stats.js';
import { duration, minuteOf, percent, whole } from '../format.js';
import type { Tone } from './marks.js';

interface Props {
  name: string;
  value: string;
  tone?: Tone | false;
  children?: ComponentChildren;
}

export const Tile = ({ name, value, tone, children }: Props) => (
  <div class="card tile">
    <dt>{name}</dt>
    <dd class={tone ? `value ink ${tone}` : 'value'}>{value}</dd>
    <dd class="muted">{children}</dd>
  </div>
);

interface TilesProps {
  recent?: StatsRow;
  since?: number;
  children: ComponentChildren;
}

/** How the calls of the last minutes went, and then any tiles of the view's own. */
export function Tiles({ recent, since, children }: TilesProps) {
  const { calls = 0, failed = 0, refused = 0, retries = 0, slo, slo_misses = [] } = recent ?? {};

  return (
    <dl class="columns tiles">
      <Tile name={since ? `Calls since ${minuteOf(since)}` : 'Calls'} value={whole(calls)}>
        {whole(retries)} retried · {whole(recent?.cache_hits ?? 0)} cached
      </Tile>
      <Tile
        name="Success"
        value={percent(recent?.success_rate)}
        tone={slo_misses.includes('success_rate') && 'warn'}
      >
        {whole(failed)} failed ·{' '}
        {slo?.success_rate ? `SLO ${percent(slo.success_rate)}` : `${whole(refused)} refused`}
      </Tile>
      <Tile
        name="Latency, p95"
        value={duration(recent?.p95_ms)}
        tone={slo_misses.includes('p95_ms') && 'warn'}
      >
        p50 {duration(recent?.p50_ms)}
        {slo?.p95_ms && ` · SLO ${duration(slo.p95_ms)}`}
      </Tile>
      {children}
    </dl>
  );
}
