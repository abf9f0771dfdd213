import { expect, test } from 'vitest';
import { gate, skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

test('a runner whose kept results pass 64 MiB forgets the oldest, and says so', async () => {
  const mesh = await stage();
  await mesh.router();
  const runner = await mesh.runner({ skills: [skill('big', { execute: () => 'x'.repeat(7e6) })] });
  const { version } = await (await mesh.client()).invoke('big', {});

  // This stands in for a router.
  const wire = await mesh.wire();
  const reply = 'skill.result.default.stand-in.1';
  const heard = await wire.listen(reply, (it) => it.reply && wire.publish(it.reply));

  async function send(id: string, fields: object) {
    const about = { id, call_id: id, trace_id: id, skill: 'big', version, attempt: 1 };
    const request = { ...about, input: {}, timeout_ms: 20_000, ...fields };

    wire.publish(`skill.run.default.${runner.id}`, request, reply);
    await expect.poll(() => heard.length).toBe(1);
    const { body } = heard.pop();
    return body.ok ? 'ok' : body.error.code;
  }

  for (let call = 1; call <= 11; call++) expect(await send(`${call}`, { keep: true })).toBe('ok');

  const statuses: string[] = [];
  for (const of of ['1', '2', '3', '11'])
    statuses.push(await send(`about ${of}`, { op: 'status', of, age_ms: 0 }));
  expect(statuses).toEqual(['OUTCOME_UNKNOWN', 'OUTCOME_UNKNOWN', 'ok', 'ok']);
});

test('the word that a call is unknown never overtakes the result of that call', async () => {
  const mesh = await stage();
  await mesh.router();

  const [held, wire] = [gate(), await mesh.wire()];
  const reply = 'skill.result.default.stand-in.1';
  const heard = await wire.listen(reply);

  // This ends as a message arrives, and so in the turn in which the runner reads its own.
  const waiting = new Map<number, () => void>();
  await wire.listen('end', ({ body }) => waiting.get(body)?.());
  const quick = ({ n }) => new Promise<void>((end) => waiting.set(n, end));

  const skills = [skill('held', { execute: held.execute }), skill('quick', { execute: quick })];
  const runner = await mesh.runner({ skills });
  const { version } = (await (await mesh.client()).describe('quick')).data;

  const send = (body: object) => wire.publish(`skill.run.default.${runner.id}`, body, reply);
  function request(name: string, n: number) {
    const id = `${name} ${n}`;
    const about = { id, call_id: id, trace_id: id, skill: name, version, attempt: 1 };
    return { ...about, input: { n }, timeout_ms: 20_000 };
  }

  for (let n = 0; n < 50; n++) {
    // While the other call is held, a result waits for the end of the turn to share a message.
    const call = request('quick', n);
    send([call, request('held', n)]);
    await expect.poll(() => waiting.has(n)).toBe(true);

    wire.publish('end', n);
    send({ ...call, op: 'status', of: call.id, age_ms: 0 });

    const answers = () => heard.flatMap(({ body }) => body).filter(({ id }) => id === call.id);
    await expect.poll(answers).toHaveLength(2);
    expect(answers()[0].error).toBeUndefined();
  }
  held.open();
});
