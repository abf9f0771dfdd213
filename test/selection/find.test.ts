import { afterAll, expect, test } from 'vitest';
import { collectEvents } from '../support/events.js';
import { startMesh } from '../support/mesh.js';
import { skill } from '../support/skills.js';

const mesh = await startMesh({
  skills: [
    skill('get_weather', { description: 'Gives the forecast for a city.' }),
    skill('refundOrder', { description: 'Pays money back.' }),
  ],
});
const events = await collectEvents(mesh.server);
afterAll(() => events.close().then(mesh.close));

test('a decision ties the shortlist, the call and the feedback together', async () => {
  const { data } = await mesh.client.find('refund my orders');
  const { decision_id } = data;
  expect(data).toMatchObject({ mode: 'keyword', skills: [{ card: { name: 'refundOrder' } }] });

  await mesh.invoke('refundOrder', {}, { decision_id });
  await mesh.client.feedback(decision_id, { skill: 'refundOrder' });

  const types = (await events.waitFor({ decision_id }, 3)).map((it) => it.type);
  expect(types.sort()).toEqual(['call.completed', 'route.decided', 'route.feedback']);
});
