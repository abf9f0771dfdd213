import { effectSkill, type Work } from '../work.js';

/** An idempotent job. */
export default {
  name: 'reindex',
  share: 5,
  idempotent: true,
  skills: (record) => [effectSkill('reindex', record, { idempotent: true })],
  perform: async (task) => [await task.job('reindex')],
} satisfies Work;
