import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import type { RunningCli } from '../../support/cli.js';
import { calling, startModel } from '../../support/model.js';
import { complaintAbout, linesOf } from './command-lines.js';
import { readAsProduct } from './files.js';
import { NOT_RUN, NOTES, type Note, RUN_BY_PYTEST } from './notes.js';
import type { Block } from './pages.js';
import { fileOf } from './programs.js';
import type { Project } from './project.js';
import { ORDER } from './shop.js';

/** Each line of a shell block, or any other block whole, with its note. */
export function partsOf({ page, language, code }: Block): [text: string, Note][] {
  const texts = language === 'sh' ? linesOf(code) : [code];

  return texts.map((text, index) => {
    const [key, note = {}] =
      Object.entries(NOTES[page] ?? {}).find(([it]) => text.includes(it)) ?? [];
    const earlier = texts.slice(0, index).filter((it) => it.includes(key)).length;
    return [text, Array.isArray(note) ? note[earlier] : note];
  });
}

/** Gives what it printed. One that does not end by itself runs until the block has. */
async function follow(running: RunningCli, text: string, { until, fails, prints = '' }: Note) {
  if (until) {
    onTestFinished(async () => void (await running.stop()));
    return running.waitFor(until);
  }

  const { code, stdout, stderr } = await running.ended;
  const printed = stdout + stderr;

  expect(code, `${text}\n${printed}`).toBe(fails ? 1 : 0);
  expect(printed, text).toContain(fails ?? prints);
  return printed;
}

async function runShell(block: Block, project: Project) {
  let printed = '';

  for (const [written, note] of partsOf(block)) {
    expect(complaintAbout(written)).toBeUndefined();
    if (note.exempt || NOT_RUN.some(([pattern]) => pattern.test(written))) continue;

    // Without a note, nothing runs that is another program or names an address or takes a fixed port.
    const isPlain =
      /^(npx )?skillmesh /.test(written) &&
      !/:\/\/|-(host|port) |^(npx )?skillmesh (dev|console)/.test(written);
    if (!isPlain && !note.prepare) throw new Error(`No rule covers ${written}`);

    const line = (await note.prepare?.(written, project, printed)) ?? written;
    printed += await follow(project.start(line), line, note);
  }
}

/** No method of the client rejects, so this one keeps its failures. A person approves when asked. */
function watched(methods: object, failures: string[], project: Project) {
  return new Proxy(methods, {
    get(target, name) {
      const method = target[name];
      if (name === 'credentials') return watched(method, failures, project);
      if (typeof method !== 'function' || name === 'resultText') return method;
      if (name === 'offer' || name === 'onBehalfOf')
        return (...args) => watched(method(...args), failures, project);

      return async (...args) => {
        if (name === 'decision')
          project.start(`skillmesh approval approve ${args[0]} --approver kim`);

        const answer = await method(...args);
        if (!answer.ok) failures.push(answer.error.code);
        return answer;
      };
    },
  });
}

/** Runs code that imports nothing, and takes its names from the text around it. */
async function runFragment(file: string, { fails }: Note, project: Project) {
  const { cwd, mesh: client } = project;
  const failures: string[] = [];

  const model = await startModel(calling('get_order', { order_id: ORDER }), 'Done.');
  const { OpenAI } = await import(join(cwd, 'node_modules/openai/index.mjs'));
  const [mesh, request] = [watched(client, failures, project), `Where is order ${ORDER}?`];

  const given = {
    mesh,
    request,
    connect: async () => mesh,
    found: await client.find('Where is my parcel?'),
    openai: new OpenAI({ baseURL: model.options.url, apiKey: model.options.apiKey }),
    model: model.options.name,
    messages: [{ role: 'user', content: request }],
    input: { order_id: ORDER, amount: 200 },
    order_id: ORDER,
    session_id: 's1',
    traceparent: '00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01',
  };
  for (const [name, value] of Object.entries(given)) vi.stubGlobal(name, value);
  for (const [name, value] of Object.entries(model.env)) vi.stubEnv(name, value);
  vi.spyOn(console, 'log').mockImplementation(() => {});

  await import(join(cwd, file));
  expect(failures).toEqual(fails ? [fails] : []);
}

/** Throws if the example is wrong, or if nothing here can tell. TypeScript is already compiled. */
export async function checkExample(block: Block, project: Project): Promise<unknown> {
  if (block.language === 'sh') return runShell(block, project);

  const [[written, note]] = partsOf(block);
  if (note.exempt || (block.language === 'python' && RUN_BY_PYTEST.test(block.page))) return;

  const code = (await note.prepare?.(written, project, '')) ?? written;
  if (note.check) return note.check(code, project);

  if (['yaml', 'json'].includes(block.language)) return readAsProduct(code);
  if (block.language !== 'ts') throw new Error(`No rule covers the block at ${block.place}`);

  const file = `${fileOf(block.place)}.js`;
  return /^import /m.test(code)
    ? follow(project.start(`node ${file}`), code, note)
    : runFragment(file, note, project);
}
