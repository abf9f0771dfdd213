import { setTimeout as delay } from 'node:timers/promises';
import type { Task } from '../task.js';
import { effectSkill, type Work } from '../work.js';

const MOST_TRIES = 3;
const PAUSE_MS = 1000;

/** As an agent that trusts its key: whatever went wrong, it asks again. */
async function pay(task: Task, afterMs = 0) {
  await delay(afterMs);

  for (let tries = 1; ; tries++) {
    const answer = await task.invoke('pay', { idempotency_key: task.id });
    if (answer.ok || tries === MOST_TRIES) return answer;
    await delay(PAUSE_MS);
  }
}

/** A call with an effect and a key. One in four is also made a second time, at about the same moment. */
export default {
  name: 'pay',
  share: 20,
  idempotent: false,
  skills: (record) => [effectSkill('pay', record)],

  perform(task) {
    const twin = task.dice.below(4) === 0 ? [pay(task, task.dice.below(200))] : [];
    return Promise.all([pay(task), ...twin]);
  },
} satisfies Work;
