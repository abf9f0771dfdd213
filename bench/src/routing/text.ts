import { table } from '../text.js';
import type { Quality } from './quality.js';
import type { Speed } from './speed.js';

const share = (value: number) => value.toFixed(3);
const percent = (value: number) => `${(value * 100).toFixed(0)}%`;
const verdict = (isMet: boolean) => (isMet ? 'met' : 'MISSED');

export function qualityText(results: Quality[]): string {
  const ranking = table(
    ['set', 'queries', 'minisearch', 'embeddings', 'find, no model', 'find', 'target'],
    results.map((it) => [
      `${it.set}, ${it.measure}`,
      `${it.queries}`,
      ...[it.minisearch, it.embeddings, it.keyword, it.find].map(share),
      `${it.target} ${verdict(it.find >= it.target)}`,
    ]),
  );

  const learning = results.flatMap(({ set, taught }) =>
    taught
      ? `${set} after up to 5 confirmed requests a skill, on ${taught.queries} other queries: ${share(taught.before)} → ${share(taught.after)}; target ${taught.target} ${verdict(taught.after >= taught.target)}`
      : [],
  );

  const threshold = table(
    ['right skills absent', 'nothing found, of all skills', 'of 20 skills', 'cost when present'],
    results.map((it) => [
      it.set,
      percent(it.silent),
      percent(it.silent_of_20),
      share(it.no_threshold - it.find),
    ]),
  );
  return [ranking, ...learning, threshold].join('\n\n');
}

export function speedText(speed: Speed): string {
  const { skills, register_ms, embed_ms, find_ms, target_ms, calls } = speed;
  const [embed, find, target] = [embed_ms, find_ms, target_ms].map((it) => `${it.toFixed(1)} ms`);

  const flow = table(
    ['calls while', 'seconds', 'calls', 'p50 ms', 'p99 ms'],
    Object.entries(calls).map(([phase, it]) => [
      phase,
      it.seconds.toFixed(0),
      `${it.calls}`,
      it.p50_ms.toFixed(1),
      it.p99_ms.toFixed(1),
    ]),
  );
  const registered = `${skills} skills were registered in ${(register_ms / 1000).toFixed(0)} s, during which indexing began.`;
  return `${registered}\nThe median find takes ${find} and embedding its query ${embed}; target ${target} ${verdict(find_ms <= target_ms)}\n\n${flow}`;
}
