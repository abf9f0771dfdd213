import type { Environment } from './environment.js';
import { IN_FLIGHT, type Measurement, type Plan, type Round } from './measure.js';
import { MESSAGE_BYTES } from './message.js';
import { mapValues, sum } from './records.js';
import { spreadOf } from './statistics.js';

/** The mesh's calls a second must be at least this multiple of each peer's. */
const TARGETS = { nats: 0.6, moleculer: 1, 'moleculer-full': 2, 'mcp-http': 20 };
/** Its p50 with one call in flight may be this multiple of bare NATS's. */
const MOST_LATENCY = 2.5;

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

  const { mesh, nats } = contenders;

  const targets = Object.entries(TARGETS).flatMap(([peer, least]) => {
    const [target, ratio] = [`At least ${least} × the calls/s of ${peer}`, mesh?.ratios[peer]];
    return ratio === undefined ? [] : [{ target, ratio, met: ratio >= least }];
  });

  if (mesh && nats) {
    const ratio = mesh.p50_ms.median / nats.p50_ms.median;
    const target = `At most ${MOST_LATENCY} × the p50 of nats`;
    targets.push({ target, ratio, met: ratio <= MOST_LATENCY });
  }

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
