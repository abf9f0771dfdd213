import { setTimeout as delay } from 'node:timers/promises';
import { isObject } from '../../util/json.js';
import type { Bus } from '../connection/connection.js';
import { publish, subscribe } from '../messaging/messages.js';
import { subjects } from '../subjects.js';

/** How long routers have to answer. */
const LISTENING_MS = 1500;

/** Makes a router say, whenever it is asked, which key it encrypts with. */
export function answerRollCalls(bus: Bus): void {
  const answer = JSON.stringify({ key_id: bus.keyring?.firstId });
  subscribe(bus, subjects.rollCall('ask'), () => publish(bus, subjects.rollCall('answer'), answer));
}

/** The id of the first key of each router that is running, which is undefined for one that has none. */
export async function firstKeysOfRouters(bus: Bus): Promise<unknown[]> {
  const ids: unknown[] = [];
  const answers = subscribe(bus, subjects.rollCall('answer'), ({ body }) => {
    if (body.ok && isObject(body.data)) ids.push(body.data.key_id);
  });

  if (!publish(bus, subjects.rollCall('ask'), '{}')) throw new Error('the server is away');
  await delay(LISTENING_MS);
  await answers.close();
  return ids;
}
