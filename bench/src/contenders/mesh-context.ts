import { defineSkill } from '../../../dist/index.js';
import { dataOf, ECHO, mesh } from '../mesh.js';

/** Each call reads a key of its task and writes it. No two calls in flight share a task. */
export default mesh(
  (client) => {
    const idle: string[] = [];
    let tasks = 0;

    return async (message) => {
      const task_id = idle.pop() ?? `task ${++tasks}`;
      const answer = await client.invoke('echo', message, { task_id });
      if (answer.warnings?.length) throw new Error(answer.warnings[0]?.message);

      idle.push(task_id);
      return dataOf(answer);
    };
  },
  defineSkill({
    ...ECHO,
    context: { reads: ['calls'], writes: ['calls'] },
    execute(message, { task }) {
      task.set('calls', Number(task.get('calls') ?? 0) + 1);
      return message;
    },
  }),
);
