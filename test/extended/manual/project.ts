import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { connect, startRunner } from 'skillmesh';
import { expect, vi } from 'vitest';
import { stringify } from 'yaml';
import { CLI, runCli, startCli } from '../../support/cli.js';
import { tempFolder, writeFiles } from '../../support/folders.js';
import { captureLog } from '../../support/mesh.js';
import { startModel } from '../../support/model.js';
import { BLOCKS, ROOT } from './pages.js';
import { BREAKING, REFUND_CODE, REFUND_ORDER, RELEASED, STAGED } from './shop.js';

export function codeWith(page: string, text: string): string {
  const block = BLOCKS.find((it) => it.page === `docs/${page}` && it.code.includes(text));
  return block?.code ?? expect.fail(`${page} has no example with ${text}`);
}

const LINKED = [
  '@modelcontextprotocol/client',
  '@types/node',
  'vitest',
  'zod',
  'htmlparser2',
  '@modelcontextprotocol/server-filesystem',
  '@modelcontextprotocol/server-everything',
];

/** A reader's own folder, with the files that the manual says to save. */
async function makeFolder(): Promise<string> {
  const cwd = tempFolder({
    'package.json': '{"private": true, "type": "module"}',
    'cases.yaml': codeWith('testing.md', '- query:'),
    'mcp.json': codeWith('mcp.md', '"files"'),
    'demo.json': codeWith('mcp-resources.md', '"demo"'),
    'skills/cancel_order/skill.yaml': codeWith('workflows.md', 'name: cancel_order'),
    'skills/refund_order/skill.yaml': stringify(REFUND_ORDER) + codeWith('testing.md', 'examples:'),
    'skills/refund_order/fakes.ts': codeWith('testing.md', 'export const deps'),
    'skills/refund_order/execute.mjs': REFUND_CODE,
  });

  const install = ['install', '--no-audit', '--ignore-scripts', 'openai@7'];
  expect(await runCli(install, { cwd, program: ['npm'] })).toMatchObject({ code: 0 });

  function link(target: string, path: string) {
    mkdirSync(dirname(join(cwd, 'node_modules', path)), { recursive: true });
    symlinkSync(target, join(cwd, 'node_modules', path));
  }
  link(ROOT, 'skillmesh');
  for (const name of LINKED) link(join(ROOT, 'node_modules', name), name);
  for (const name of ['.bin/mcp-server-filesystem', '.bin/mcp-server-everything'])
    link(join(ROOT, 'node_modules', name), name);

  const git = (...args: string[]) => execFileSync('git', args, { cwd, stdio: 'pipe' });
  git('init');
  git('-c', 'user.name=Ada', '-c', 'user.email=ada@example.com', 'commit', '--allow-empty', '-m1');

  for (const name of ['_shop', 'generate_weekly_report']) {
    cpSync(join(ROOT, 'skills', name), join(cwd, 'skills', name), { recursive: true });
  }
  return cwd;
}

/** `dev` in that folder, with the sample shop and the manual's skills beside it. */
export async function openProject() {
  const cwd = await makeFolder();
  const model = await startModel(...Array(20).fill('Done.'));

  const dev = startCli(['dev', '--port', '0', '--console-port', '0'], { cwd, env: model.env });
  const [server] = (await dev.waitFor('The mesh is up')).match(/nats:\S+/);

  const [gateway] = (await dev.waitFor('The gateway is at')).match(/127[^,]+/);

  const { log, logged } = captureLog();
  const runners = [
    await startRunner({ server, log, skills: RELEASED }),
    await startRunner({ server, log, skills: BREAKING }),
    await startRunner({ server, log, skills: STAGED, staged: true }),
  ];

  const anyPort = 'http://127.0.0.1:0';
  const shop = startCli(['skills/_shop/samples/start.ts'], {
    cwd,
    program: [join(ROOT, 'node_modules/.bin/jiti')],
    env: {
      NATS_URL: server,
      SHOP_WMS_URL: anyPort,
      SHOP_CARRIER_URL: anyPort,
      SHOP_OFFICE_URL: anyPort,
    },
  });
  await shop.waitFor('The shop is open');
  const [warehouse] = (await shop.waitFor('warehouse is at')).match(/127\S+/);

  const mesh = await connect({ server });
  async function served(skill: string) {
    const logs = () => `${dev.output.stderr}${JSON.stringify(logged('skill_rejected'))}`;
    const isThere = async () => expect((await mesh.describe(skill)).ok, logs()).toBe(true);
    await vi.waitFor(isThere, 20_000);
  }
  await Promise.all(['cancel_order', 'process_return'].map(served));

  const bin = tempFolder();
  writeFiles(bin, { skillmesh: `#!/bin/sh\nexec "${process.execPath}" "${CLI}" "$@"\n` });
  execFileSync('chmod', ['+x', join(bin, 'skillmesh')]);

  const env = { ...model.env, NATS_URL: server, PATH: bin + delimiter + process.env.PATH };

  /** `npx` would only find the same program, slowly. */
  const start = (line: string) =>
    startCli([`exec ${line.replace(/^npx /, '')}`], { cwd, env, program: ['sh', '-c'] });

  async function close() {
    await mesh.close();
    await Promise.all([shop.stop(), ...runners.map((runner) => runner.close())]);
    await dev.stop();
  }

  /** All examples share this mesh, so the cause of one's failure may lie in an earlier one. */
  const devLog = () => dev.output.stderr.replace(/.*skill_executed.*\n/g, '');

  return { cwd, devLog, server, mesh, model, gateway, warehouse, served, start, close };
}

export type Project = Awaited<ReturnType<typeof openProject>>;
