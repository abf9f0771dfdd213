import type { Environment } from './environment.js';
import { IN_FLIGHT, type Measurement, type Plan, type Round } from './measure.js';
import { MESSAGE_BYTES } from './message.js';
import { mapValues, sum } from './records.js';
import { spreadOf } from './statistics.js';

/** The mesh's calls a second must be at least this multiple of each peer's. */
const TARGETS = { nats: 0.45, 'moleculer-full': 1.5 };

function summarise({ calls, verified, rounds }: Measurement) {
  const across = (figure: (round: Round) => number) => spreadOf(rounds.map(figure));

  return {
    calls_per_second: across((it) => it.calls_per_second),
    p50_ms: across((it) => it.p50_ms),
    p99_ms: across((it) => it.p99_ms),
    cpu_us: across((it) => sum(it.cpu_us_by_role)),
    cpu_us_by_role: mapValues(rounds[0]?.cpu_us_by_role ?? {}, (_, role) =>
      across((it) => it.cpu_us_by_role[role] ?? 0),
    ),
    calls,
    verified,
    rounds,
  };
}

/** What `--json` prints. A ratio or a target appears only if both its sides were measured. */
export function buildReport(
  environment: Environment,
  { rounds, seconds, cpuProf }: Plan,
  measurements: Record<string, Measurement>,
) {
  const summaries = mapValues(measurements, summarise);
  const baselines = Object.fromEntries(Object.entries(summaries).filter(([it]) => it in TARGETS));

  const contenders = mapValues(summaries, (summary) => ({
    ratios: mapValues(
      baselines,
      (baseline) => summary.calls_per_second.median / baseline.calls_per_second.median,
    ),
    ...summary,
  }));

  const targets = Object.entries(TARGETS).flatMap(([peer, at_least]) => {
    const ratio = contenders.mesh?.ratios[peer];
    return ratio === undefined ? [] : [{ peer, at_least, ratio, met: ratio >= at_least }];
  });

  const method = {
    rounds,
    seconds,
    in_flight: IN_FLIGHT,
    message_bytes: MESSAGE_BYTES,
    profiled: cpuProf !== undefined,
  };

  return { ...environment, method, contenders, targets };
}

export type Report = ReturnType<typeof buildReport>;
