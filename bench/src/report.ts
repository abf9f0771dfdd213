import type { Environment } from './environment.js';
import type { Figures, Measurement, Plan } from './measure.js';
import { MESSAGE_BYTES } from './message.js';
import { mapValues, sum } from './records.js';
import { spreadOf } from './statistics.js';

/** The contenders that are worth comparing, each with the one that its figures are divided by. */
const PAIRS = [
  ['mesh', 'baseline'],
  ['mesh', 'nats'],
  ['mesh', 'moleculer-full'],
  ['mesh', 'mcp-http'],
  ['mesh-python', 'fastmcp'],
  ['mesh-one-hop', 'nats'],
  ['mesh-one-hop', 'moleculer'],
  ['mesh-keyed', 'restate'],
  ['mesh-job-lazy', 'bullmq'],
  ['mesh-job', 'bullmq'],
] as const;

function summarise(rounds: Figures[]) {
  const across = (figure: (round: Figures) => number) => spreadOf(rounds.map(figure));

  return {
    calls_per_second: across((it) => it.calls_per_second),
    p50_ms: across((it) => it.p50_ms),
    p99_ms: across((it) => it.p99_ms),
    cpu_us: across((it) => sum(it.cpu_us_by_role)),
    cpu_us_by_role: mapValues(rounds[0]?.cpu_us_by_role ?? {}, (_, role) =>
      across((it) => it.cpu_us_by_role[role] ?? 0),
    ),
    rounds,
  };
}

type Summary = ReturnType<typeof summarise>;

/** A pair appears only if both its sides were measured. */
function ratiosOf(summaries: Record<string, Summary>) {
  return PAIRS.flatMap(([contender, peer]) => {
    const [ours, theirs] = [summaries[contender], summaries[peer]];
    if (!ours || !theirs) return [];

    return {
      contender,
      peer,
      calls_per_second: ours.calls_per_second.median / theirs.calls_per_second.median,
      p50: ours.p50_ms.median / theirs.p50_ms.median,
      cpu: ours.cpu_us.median / theirs.cpu_us.median,
    };
  });
}

/** What `--json` prints. */
export function buildReport(
  environment: Environment,
  plan: Plan,
  measurements: Record<string, Measurement>,
) {
  const loads = plan.inFlight.map((in_flight) => {
    const contenders = mapValues(measurements, ({ figures }) =>
      summarise(figures.filter((it) => it.in_flight === in_flight)),
    );
    return { in_flight, contenders, ratios: ratiosOf(contenders) };
  });

  const method = {
    rounds: plan.rounds,
    seconds: plan.seconds,
    message_bytes: MESSAGE_BYTES,
    profiled: plan.cpuProf !== undefined,
    baseline: plan.baseline?.commit,
  };
  const checks = mapValues(measurements, ({ calls, verified }) => ({ calls, verified }));

  return { ...environment, method, loads, checks };
}

export type Report = ReturnType<typeof buildReport>;
