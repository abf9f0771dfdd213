// Edits a watched skill many times. Reports how soon each edit is live, and what the runner keeps.
import { mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { startLocalServer } from '../../dist/bus/local-server/index.js';
import { createLogger } from '../../dist/bus/logger.js';
import { connect, startRouter, startRunner } from '../../dist/index.js';
import { percentile } from './statistics.js';

const WARM_UP = 20;
const RELOADS = 200;

const folder = mkdtempSync(join(tmpdir(), 'skillmesh-reloads-'));
const skill = join(folder, 'skills', 'count');

// Each revision holds 8 MB, so that one that is kept would show.
const write = (n: number) =>
  writeFileSync(
    join(skill, 'execute.ts'),
    `const held: number[] = Array(1e6).fill(${n});\nexport default () => held[0];\n`,
  );

mkdirSync(skill, { recursive: true });
writeFileSync(join(skill, 'skill.yaml'), 'name: count\ndescription: Gives its revision.\n');
write(0);

const nats = await startLocalServer({ port: 0, dataDir: join(folder, 'data') });
const shared = { server: nats.url, log: createLogger('error') };
const router = await startRouter(shared);
const runner = await startRunner({ ...shared, dirs: [skill], watch: true });
const client = await connect(shared);

async function reload(n: number): Promise<number> {
  const startedAt = performance.now();
  write(n);

  for (;;) {
    const answer = await client.invoke('count', {});
    if (!answer.ok) throw new Error(answer.error.message);
    if (answer.data === n) return performance.now() - startedAt;
    await delay(20);
  }
}

async function kept(): Promise<string> {
  await delay(2000);
  globalThis.gc?.();

  const heap = (process.memoryUsage().heapUsed / 2 ** 20).toFixed(1);
  const children = process.getActiveResourcesInfo().filter((it) => it === 'ProcessWrap').length;
  return `heap ${heap} MiB, ${readdirSync('/dev/fd').length} open files, ${children} child processes`;
}

try {
  for (let n = 1; n <= WARM_UP; n++) await reload(n);
  console.log(`Before: ${await kept()}`);

  const times: number[] = [];
  for (let n = 1; n <= RELOADS; n++) times.push(await reload(WARM_UP + n));

  const [median, most] = [percentile(times, 50), Math.max(...times)].map(Math.round);
  console.log(`After ${RELOADS} reloads: ${await kept()}`);
  console.log(`From edit to live: median ${median} ms, most ${most} ms`);
} finally {
  for (const part of [client, runner, router, nats]) await part.close();
  rmSync(folder, { recursive: true });
}
