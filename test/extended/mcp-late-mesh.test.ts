import { expect, onTestFinished, test, vi } from 'vitest';
import { runCli } from '../support/cli.js';
import { ERAS, errorIn, openClient } from '../support/mcp-clients.js';
import { skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

test.each(ERAS)('the %s client may start before the mesh', async (era) => {
  const mesh = await stage();
  await mesh.nats.stop();

  const person = () => ({ action: 'accept', content: { approve: true } });
  const mcp = await openClient(era, ['--server', mesh.server, '--approver', 'kim'], { person });
  onTestFinished(mcp.close);

  const names = async () => Object.keys(await mcp.tools());
  const refund = () => mcp.call('skillmesh_call', { skill: 'refund', input: { id: 7 } });

  expect(await names()).toEqual(['skillmesh_find', 'skillmesh_call', 'skillmesh_job']);
  expect(errorIn(await refund())).toMatchObject({
    code: 'SKILL_UNAVAILABLE',
    suggestion: expect.stringContaining('start skillmesh'),
  });

  await mesh.nats.start();
  await mesh.router();
  await mesh.runner({ skills: [skill('refund', { confirm: true })] });

  await expect.poll(() => mcp.heard.changes).toBeGreaterThan(0);
  await expect.poll(names).toEqual(['refund']);

  // A client that keeps its first list is served too.
  expect((await refund()).structuredContent).toEqual({ id: 7 });
});

test('a gateway that waits for the mesh says so, and ends with its client', async () => {
  const mesh = await stage();
  await mesh.nats.stop();

  expect(await runCli(['mcp', '--server', mesh.server])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('waiting_for_nats'),
  });
});

test('a job that the gateway loses sight of is followed, and not started again', async () => {
  const mesh = await stage();
  const router = await mesh.router();

  let finish!: (data: object) => void;
  const execute = vi.fn(() => new Promise((resolve) => (finish = resolve)));
  await mesh.runner({ skills: [skill('export', { async: true, execute })] });

  const mcp = await openClient('new', ['--server', mesh.server]);
  onTestFinished(mcp.close);

  const call = mcp.call('export');
  await expect.poll(() => execute).toHaveBeenCalled();
  const closed = router.close();

  const error = errorIn(await call);
  expect(error).toMatchObject({
    retryable: false,
    suggestion: expect.stringContaining('Do not start it again'),
  });

  finish({ rows: 9 });
  await closed;
  await mesh.router();
  expect((await mcp.call('skillmesh_job', error.details)).structuredContent).toEqual({ rows: 9 });
  expect(execute).toHaveBeenCalledOnce();
});
