import { expect, test } from 'vitest';
import { validator } from '../support/schemas.js';
import { skill } from '../support/skills.js';
import { stage } from '../support/stage.js';

test('all that travels fits its published schema', async () => {
  const mesh = await stage();
  const wire = await mesh.wire();
  const heard = await wire.listen('>');

  const router = await mesh.router();
  const runner = await mesh.runner({
    skills: [skill('echo', { input_schema: { required: ['a'] } })],
  });
  await mesh.wireRunner({ skills: [{ name: 'undescribed' }] });
  await wire.request('skill.heartbeat.default', { runner_id: 'stranger', state: 'ready' });

  const client = await mesh.client('tester');
  await Promise.all([
    client.invoke('echo', { a: 1 }),
    client.invoke('echo', {}),
    client.invoke('none', {}),
  ]);
  await Promise.all([client.list(), client.describe('echo'), client.describe('none')]);
  await runner.close();
  await router.close();
  await wire.nats.flush();

  const schemaOfReply = new Map<string, string>();
  const checked = new Set<string>();

  for (const { subject, reply, body } of heard) {
    const [root, verb] = subject.split('.');
    const name = schemaOfReply.get(subject) ?? (root === 'skill' ? verb : undefined);
    if (!name || !body) continue;
    if (reply && name !== 'events') schemaOfReply.set(reply, `${name}-answer`);

    for (const message of [body].flat()) {
      const schema = name === 'events' ? `event.${message.type}` : name;
      const validate = validator(schema);

      expect(validate(message) || validate.errors, schema).toBe(true);
      expect(validate({ ok: 1, tags: 1 }), schema).toBe(false);
      checked.add(schema);
    }
  }

  const requests = ['invoke', 'list', 'describe', 'announce', 'heartbeat', 'run'];
  const events = [
    'call.completed',
    'call.failed',
    'skill.registered',
    'skill.rejected',
    'runner.joined',
  ];
  expect([...checked]).toEqual(
    expect.arrayContaining([
      ...requests.flatMap((it) => [it, `${it}-answer`]),
      ...events.map((it) => `event.${it}`),
    ]),
  );
});
