import type { Environment } from './environment.js';
import type { Report } from './report.js';
import type { Spread } from './statistics.js';

export const number = (value: number, digits = 0) =>
  value.toLocaleString('en', { minimumFractionDigits: digits, maximumFractionDigits: digits });

const withSpread = ({ median, min, max }: Spread, digits = 0) =>
  `${number(median, digits)} (${number(min, digits)}–${number(max, digits)})`;

/** Aligned Markdown, which reads well on a terminal and can be pasted into a page. */
export function table(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) =>
    Math.max(title.length, ...rows.map((row) => row[column]?.length ?? 0)),
  );
  const line = (cells: string[]) =>
    `| ${widths.map((width, column) => (cells[column] ?? '').padEnd(width)).join(' | ')} |`;

  return [header, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}

export function environmentText({ hardware, versions }: Environment): string {
  const { cpu, cores, memory_gib, system, load_at_start } = hardware;
  const packages = Object.entries(versions).map((entry) => entry.join(' '));

  return [
    `Hardware: ${cpu}, ${cores} cores, ${memory_gib} GiB, ${system}; load ${number(load_at_start, 2)} at the start`,
    `Versions: ${packages.join(', ')}`,
  ].join('\n');
}

function conditions(report: Report): string {
  const { message_bytes, rounds, seconds, profiled } = report.method;
  const method = `a ${message_bytes}-byte echo; median (least–most) of ${rounds} × ${seconds} s`;

  return `${environmentText(report)}\nMethod:   ${method}${profiled ? '; slowed by the profiler' : ''}`;
}

function throughput({ contenders, method }: Report): string {
  const peers = Object.keys(Object.values(contenders)[0]?.ratios ?? {});

  return table(
    [`${method.in_flight} in flight`, 'calls/s', ...peers.map((it) => `× ${it}`), 'CPU µs/call'],
    Object.entries(contenders).map(([name, it]) => [
      name,
      withSpread(it.calls_per_second),
      ...Object.values(it.ratios).map((ratio) => number(ratio, 2)),
      withSpread(it.cpu_us),
    ]),
  );
}

function latency({ contenders }: Report): string {
  return table(
    ['1 in flight', 'p50 ms', 'p99 ms'],
    Object.entries(contenders).map(([name, it]) => [
      name,
      withSpread(it.p50_ms, 2),
      withSpread(it.p99_ms, 2),
    ]),
  );
}

function details({ contenders }: Report): string {
  return table(
    ['contender', 'CPU µs/call by process', 'calls', 'verified for each'],
    Object.entries(contenders).map(([name, it]) => [
      name,
      Object.entries(it.cpu_us_by_role)
        .map(([role, { median }]) => `${role} ${number(median)}`)
        .join(', '),
      number(it.calls),
      ['answers', ...it.verified].join(', '),
    ]),
  );
}

function verdicts({ targets }: Report): string {
  return targets
    .map(({ target, ratio, met }) => `${target}: ${met ? 'met' : 'MISSED'}, at ${number(ratio, 3)}`)
    .join('\n');
}

export const asText = (report: Report): string =>
  [conditions, throughput, latency, details, verdicts]
    .map((section) => section(report))
    .join('\n\n')
    .trim();
