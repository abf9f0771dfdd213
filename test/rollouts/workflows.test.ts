import { expect, test } from 'vitest';
import { skill } from '../support/skills.js';
import { sharedMesh } from './mesh.js';

const twoVersions = sharedMesh();

const flow = (steps: object[]) => ({ execute: undefined, workflow: { steps } });

test('a shadow reads the task, and writes nothing to it', async () => {
  const noting = (by: string) => ({
    execute(_input, { task }) {
      task.set(by, true);
      return { given: task.get('given') };
    },
  });
  const both = { read_only: true, context: { reads: ['given'], writes: ['old', 'new'] } };
  const it = await twoVersions('noting', { ...both, ...noting('old') }, noting('new'));
  await it.start('shadow');

  const zone = { zone: 'task', task_id: 't' };
  await it.mesh.client.context({ op: 'set', ...zone, values: { given: 1 } });
  expect((await it.call({}, { task_id: 't' })).data).toEqual({ given: 1 });

  await expect.poll(it.status).toMatchObject({ evidence: { comparison: { matched: 1 } } });
  expect((await it.mesh.client.context({ op: 'get', ...zone })).data).toEqual({
    given: 1,
    old: true,
  });
});

test('a workflow that has only read, and waits for a person, keeps its version', async () => {
  const steps = await twoVersions('look', { read_only: true });
  await steps.host([skill('sign', { confirm: true })]);

  const ending = (value: string) =>
    flow([
      { id: 'look', skill: 'look' },
      { id: 'sign', skill: 'sign' },
      { id: 'end', value },
    ]);
  const it = await twoVersions('deal', ending('old'), ending('new'));

  const { job_id } = (await it.call({}, { async: true })).data;
  const job = async (op: string) => (await it.mesh.client.job(op, job_id)).data;
  await expect.poll(() => job('get')).toMatchObject({ waiting_for: 'CONFIRMATION_REQUIRED' });

  expect((await it.operate('promote')).data.version).toBe('1.1.0');
  const { approval_id } = await job('get');
  await it.wire.request('skill.approval', { op: 'approve', approval_id });

  expect((await job('wait')).result).toMatchObject({ version: '1.0.0', data: 'old' });
});
