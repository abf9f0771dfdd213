// A program that speaks both the old revisions and the current one, and numbers its tasks. Once it
// has crashed, it starts with a first task that is somebody else's.
import { existsSync, writeFileSync } from 'node:fs';
import { McpServer } from '@modelcontextprotocol/server';
import { InMemoryTaskStore, TasksExtension } from '@modelcontextprotocol/server/ext/tasks';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const crashed = process.argv[2];
const saying = (text) => ({ content: [{ type: 'text', text }] });

let count = 0;
const store = new InMemoryTaskStore({ createTaskId: () => `${++count}` });

if (existsSync(crashed)) {
  const { taskId } = await store.create({ ttlMs: null });
  await store.handle(taskId).complete(saying('The result of another call.'));
}

serveStdio(() => {
  const tasks = new TasksExtension(store, { defaultPollIntervalMs: 100 });
  const server = new McpServer({ name: 'program', version: '1.0.0' }, { extensions: [tasks] });

  const add = (name, work) =>
    server.registerTool(name, { description: name }, async (context) => {
      const task = await tasks.create(context);
      setTimeout(work, 50, store.handle(task.taskId));
      return task;
    });

  add('work', (handle) => handle.complete(saying('Done.')));
  add('crash', () => {
    writeFileSync(crashed, '');
    process.exit(1);
  });
  return server;
});
