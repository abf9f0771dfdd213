import { percentile } from '../statistics.js';
import type { Act } from './act.js';
import { CHECKS, type Evidence } from './checks.js';
import type { Task } from './task.js';

const EXAMPLES = 5;

const seconds = (ms?: number) => (ms === undefined ? '' : `${(ms / 1000).toFixed(1)} s`);

function row(name: string, cells: (string | number)[], errors: string) {
  const figures = cells.map((cell) => `${cell}`.padStart(9)).join('');
  return `${name.padEnd(20)}${figures}  ${errors}`.trimEnd();
}

export const HEADING = row('fault', ['tasks', 'failed', 'p99', 'slowest', 'avoided'], 'errors');

const errorOf = ({ outcomes }: Task) => outcomes.flatMap((it) => (it.ok ? [] : it.error.code))[0];

export function actRow({ name, tasks, avoidedAfterMs }: Omit<Act, 'fault'>): string {
  const errors = tasks.flatMap((task) => {
    const code = errorOf(task);
    return code ? `${task.work.name} ${code}` : [];
  });
  const counted = [...new Set(errors)]
    .sort()
    .map((error) => `${errors.filter((it) => it === error).length} ${error}`);

  const took = tasks.map(({ tookMs }) => tookMs);
  const times = [percentile(took, 99), percentile(took, 100), avoidedAfterMs].map(seconds);
  return row(name, [tasks.length, errors.length, ...times], counted.join(', '));
}

export function verdict(evidence: Evidence): { passed: boolean; text: string } {
  const results = Object.entries(CHECKS).map(([name, check]) => {
    const cases = check(evidence);
    const flaws = cases.filter((flaw) => flaw !== undefined);

    const mark = flaws.length > 0 ? 'FAILED' : cases.length > 0 ? 'ok' : 'unused';
    const head = `${mark.padEnd(8)}${name}: ${cases.length - flaws.length} of ${cases.length}`;
    return { flaws, lines: [head, ...flaws.slice(0, EXAMPLES).map((it) => `          ${it}`)] };
  });

  return {
    passed: results.every(({ flaws }) => flaws.length === 0),
    text: results.flatMap(({ lines }) => lines).join('\n'),
  };
}
