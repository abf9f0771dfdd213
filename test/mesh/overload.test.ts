import { setTimeout as delay } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { codeOf, gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

const PATIENCE_MS = 120_000;
/** At the pace that this sets, a hundred calls take more than half of that. */
const FIRST_CALL_MS = 2100;

test.each([
  ['capacity', {}, { capacity: 1 }],
  ['max_concurrency', { max_concurrency: 1 }, {}],
])(
  'past %s, a call whose turn would come too late is refused at once, and the rest are served',
  async (_, limit, runner) => {
    const mesh = await stage();
    const held = gate();
    const execute = (input) =>
      input.index === 0 ? delay(FIRST_CALL_MS, input) : held.execute(input);

    await mesh.router();
    await mesh.runner({
      skills: [skill('slow', { execute, timeout_ms: PATIENCE_MS, ...limit })],
      ...runner,
    });
    const client = await mesh.client();

    const line = Array.from({ length: 100 }, (_, index) => client.invoke('slow', { index }));
    await expect.poll(() => held.inputs, { timeout: 20_000 }).toHaveLength(1);

    const late = await client.invoke('slow', {});
    expect(late.error).toMatchObject({ code: 'OVERLOADED', retryable: true });
    expect(late.duration_ms).toBeLessThan(PATIENCE_MS / 2);

    held.open();
    expect(new Set((await Promise.all(line)).map(codeOf))).toEqual(new Set(['ok']));
    expect(codeOf(await client.invoke('slow', {}))).toBe('ok');
  },
);
