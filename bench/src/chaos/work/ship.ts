import { effectSkill, type Work } from '../work.js';

/** A job with an effect, under the key that the client adds by itself. */
export default {
  name: 'ship',
  share: 10,
  idempotent: false,
  skills: (record) => [effectSkill('ship', record)],
  perform: async (task) => [await task.job('ship')],
} satisfies Work;
