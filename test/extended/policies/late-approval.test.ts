// Workflows with a step that a policy holds for approval, when another step has had its effect.
import { expect, test } from 'vitest';
import { policyMesh } from '../../support/policies.js';
import { codeOf } from '../../support/skills.js';
import type { Json } from '../../support/wire.js';
import { ledger, step, workflow } from '../../support/workflows.js';

const [charge, ship] = [step('charge'), step('ship')];
const ifBig = { when: 'has(input.big)' };
const undoneBy = (skill: string) => step('charge', {}, { undo: { skill, input: {} } });

async function shop(workflows: Record<string, Json[]>) {
  const { entries, noting } = ledger();
  const mesh = await policyMesh(
    [
      ...['charge', 'ship', 'release', 'stop'].map((it) => noting(it)),
      ...Object.entries(workflows).map(([name, steps]) => workflow(name, steps)),
    ],
    [{ name: 'ask', skills: ['ship'], confirm: true }],
  );
  const warnedOf = (mesh.applied.warnings ?? []).map((it: string) => /in (\w+),/.exec(it)?.[1]);
  return { ...mesh, entries, warnedOf: warnedOf.sort() };
}

test('one that is sure to ask too late is refused at its start, and apply says so', async () => {
  const late = {
    after: [charge, ship],
    beside: [{ parallel: [charge, ship] }],
    beside_first: [{ parallel: [ship, charge] }],
    caught: [charge, { ...ship, on_error: { steps: [step('release')] } }],
    grouped: [{ steps: [charge] }, { steps: [ship] }],
    nested: [step('charges'), step('ships')],
    within: [step('release', {}, ifBig), step('after')],
  };
  const mesh = await shop({ charges: [charge], ships: [ship], ...late });

  for (const name of Object.keys(late)) {
    expect((await mesh.call(name, { big: true })).error, name).toMatchObject({
      code: 'POLICY_DENIED',
      message: expect.stringMatching(/ship needs approval when charges? has had its effect/),
      details: { policy: 'ask' },
    });
  }
  expect(mesh.entries).toEqual([]);
  expect(mesh.warnedOf).toEqual(Object.keys(late));
});

test('it runs as a job, which waits for the approval', async () => {
  const mesh = await shop({ order: [charge, ship] });
  expect(mesh.applied.warnings).toEqual([
    expect.stringMatching(/in order, ship needs approval when charge/),
  ]);

  const { job_id } = (await mesh.call('order', {}, { async: true })).data;
  await mesh.waitingFor(job_id, 'CONFIRMATION_REQUIRED');
  await mesh.approve((await mesh.job(job_id)).approval_id);

  expect(codeOf(await mesh.resultOf(job_id))).toBe('ok');
  expect(mesh.entries).toEqual(['charge', 'ship']);
});

test('one that might ask in time begins, and apply warns only if it can', async () => {
  const mesh = await shop({
    ships_if_big: [{ ...ship, ...ifBig }],
    pays: [undoneBy('ship')],

    branch: [charge, { ...ship, ...ifBig }],
    inner_branch: [charge, step('ships_if_big')],
    loop: [{ ...ship, for_each: '{{input.items}}', concurrency: 1 }],
    either: [{ ...charge, ...ifBig, else: [ship] }],
    undoable: [step('release'), step('pays')],
  });

  const codes = [];
  for (const name of ['branch', 'inner_branch', 'loop', 'either', 'undoable'])
    codes.push(codeOf(await mesh.call(name, { items: ['a'] })));

  expect(codes).toEqual(['ok', 'ok', 'CONFIRMATION_REQUIRED', 'CONFIRMATION_REQUIRED', 'ok']);
  expect(mesh.warnedOf).toEqual(['branch', 'inner_branch', 'loop']);
});

test('a step in an error handler fails the run only when it is reached', async () => {
  const stop = step('stop', { refuse: '{{input.refuse}}' }, { on_error: { steps: [ship] } });
  const mesh = await shop({ order: [charge, stop] });

  expect(codeOf(await mesh.call('order', { refuse: false }))).toBe('ok');
  expect(codeOf(await mesh.call('order', { refuse: true }))).toBe('WORKFLOW_FAILED');
  expect(mesh.entries).not.toContain('ship');
});

test('an undo that a policy holds waits for its approver', async () => {
  const mesh = await shop({ order: [undoneBy('ship'), step('stop', { refuse: true })] });
  const pending = async () =>
    (await mesh.request('skill.approval.boss', { op: 'list' })).data.approvals;

  const answer = mesh.call('order');
  await expect.poll(pending).toHaveLength(1);
  await mesh.approve((await pending())[0].approval_id);

  expect((await answer).error.details.undone).toEqual(['charge']);
  expect(mesh.entries).toEqual(['charge', 'stop', 'ship']);
});

test('as an undo it is refused whole, and the step is reported as not undone', async () => {
  const mesh = await shop({
    cancel: [step('release'), ship],
    order: [undoneBy('cancel'), step('stop', { refuse: true })],
  });

  expect((await mesh.call('order')).error.details.not_undone).toEqual(['charge']);
  expect(mesh.entries).not.toContain('release');
});
