// The mesh that every kept store comes from. Its skills are announced again to each store, so
// they never change. Host any further skill only after the kept answers are compared.
import { cpSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { onTestFinished, vi } from 'vitest';
import { tempFolder } from '../../support/folders.js';
import type { stage } from '../../support/stage.js';
import type { Json } from '../../support/wire.js';
import { ledger } from '../../support/workflows.js';

export const KEPT = fileURLToPath(new URL('../kept/', import.meta.url));

/** Long past, so that a test which came to depend on the real date would fail at once. */
export const WRITTEN_AT = Date.parse('2020-01-01T00:00:00Z');

/** Approvals, jobs and breakers hold times, which routers compare with this process's clock. */
export function setClock(now: number): void {
  vi.useFakeTimers({ toFake: ['Date'], now, shouldAdvanceTime: true });
  onTestFinished(() => void vi.useRealTimers());
}

/** A copy of the files that a user wrote, with those that the mesh wrote laid over them. */
export function project(written?: string): string {
  const dir = tempFolder();

  cpSync(fileURLToPath(new URL('../project/', import.meta.url)), dir, { recursive: true });
  if (written) cpSync(written, dir, { recursive: true });
  return dir;
}

/** Starts the runners, and gives the list of what they execute. */
export async function openShop(
  mesh: Awaited<ReturnType<typeof stage>>,
  dir: string,
  charge = (input: Json): Json => ({ receipt: `for ${input.tag}` }),
): Promise<string[]> {
  const { entries, noting } = ledger();

  const skills = [
    noting('quote', { version: '1.0.0', read_only: true }),
    noting('greet', { version: '1.0.0' }),
    noting('forecast', { description: 'Tells the weather.', read_only: true }),
    noting('charge', { max_concurrency: 2, execute: charge, timeout_ms: 60_000 }),
    noting('reserve'),
    noting('refund', { confirm: true }),
    noting('scarce', { rate_limit: { per_second: 0.001 } }),
    noting('broken', {
      breaker: { failures: 1, open_ms: 3_600_000 },
      execute: () => Promise.reject(new Error('Broken.')),
    }),
  ];

  await mesh.runner({ skills, dirs: [`${dir}/fulfil`] });
  await mesh.runner({ skills: [noting('greet', { version: '2.0.0' })] });
  await mesh.runner({
    skills: [noting('quote', { version: '1.1.0', read_only: true })],
    staged: true,
  });
  return entries;
}
