// Three ratios of what workflows cost, each between calls that take turns on one mesh.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { startLocalServer } from '../../dist/bus/local-server/index.js';
import { createLogger } from '../../dist/bus/logger.js';
import { connect, defineSkill, startRouter, startRunner } from '../../dist/index.js';
import { percentile, spreadOf } from './statistics.js';

type Call = [skill: string, input: object];

interface Comparison {
  what: string;
  target: number;
  /** How often each of the two is called in a round. */
  turns: number;
  calls: [measured: Call, base: Call];
}

const items = (length: number): Call => ['each', { items: Array.from({ length }, (_, n) => n) }];

const COMPARISONS: Comparison[] = [
  {
    what: 'Three parallel 200 ms steps, to a plain call of one',
    target: 1.15,
    turns: 3,
    calls: [
      ['three_waits', {}],
      ['wait', {}],
    ],
  },
  {
    what: 'A workflow of one step, to a plain call',
    target: 2,
    turns: 1000,
    calls: [
      ['one_step', { n: 1 }],
      ['echo', { n: 1 }],
    ],
  },
  { what: '1,000 items, to 100', target: 12, turns: 5, calls: [items(1000), items(100)] },
];

const about = (name: string) => ({ name, description: 'For the benchmark.', read_only: true });
const echoing = (n: string) => ({ id: 'echoed', skill: 'echo', input: { n } });

const skills = [
  defineSkill({ ...about('echo'), execute: (input) => input }),
  defineSkill({ ...about('wait'), execute: () => delay(200, {}) }),
  ...Object.entries({
    three_waits: { parallel: ['a', 'b', 'c'].map((id) => ({ id, skill: 'wait' })) },
    one_step: echoing('{{input.n}}'),
    each: { ...echoing('{{item}}'), for_each: '{{input.items}}' },
  }).map(([name, step]) => defineSkill({ ...about(name), workflow: { steps: [step] } })),
];

const { values: flags } = parseArgs({ options: { rounds: { type: 'string', default: '5' } } });
const rounds = Number(flags.rounds);
if (!Number.isInteger(rounds) || rounds < 1) throw new Error('--rounds takes a whole number.');

const dataDir = mkdtempSync(join(tmpdir(), 'skillmesh-workflows-'));
const nats = await startLocalServer({ port: 0, dataDir });
const shared = { server: nats.url, log: createLogger('error') };
const router = await startRouter(shared);
const runner = await startRunner({ ...shared, skills });
const client = await connect(shared);

async function timed([skill, input]: Call): Promise<number> {
  const startedAt = performance.now();
  const answer = await client.invoke(skill, input);
  const tookMs = performance.now() - startedAt;

  if (!answer.ok) throw new Error(`${skill}: ${answer.error.message}`);
  if ('items' in input && (answer.data as unknown[]).length !== (input.items as unknown[]).length) {
    throw new Error(`${skill} lost items.`);
  }
  return tookMs;
}

/** The median time of each of the two calls. */
async function round({ turns, calls }: Comparison) {
  const [measured, base]: [number[], number[]] = [[], []];

  for (let turn = 0; turn < turns; turn++) {
    measured.push(await timed(calls[0]));
    base.push(await timed(calls[1]));
  }
  return { measured: percentile(measured, 50), base: percentile(base, 50) };
}

async function compare(comparison: Comparison): Promise<string> {
  const results: { measured: number; base: number }[] = [];

  // The first round warms up.
  await round(comparison);
  while (results.length < rounds) results.push(await round(comparison));

  const { what, target } = comparison;
  const { median, min, max } = spreadOf(results.map(({ measured, base }) => measured / base));
  const ms = (side: 'measured' | 'base') =>
    spreadOf(results.map((it) => it[side])).median.toFixed(2);

  return [
    `${what}: ${ms('measured')} ms to ${ms('base')} ms`,
    `  ${median.toFixed(2)} × (${min.toFixed(2)}–${max.toFixed(2)}); at most ${target} × is ${median <= target ? 'met' : 'missed'}`,
  ].join('\n');
}

try {
  for (const comparison of COMPARISONS) console.log(await compare(comparison));
} finally {
  for (const part of [client, runner, router, nats]) await part.close();
  rmSync(dataDir, { recursive: true });
}
