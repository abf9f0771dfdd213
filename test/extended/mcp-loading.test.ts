import { afterAll, expect, test } from 'vitest';
import { CLI, runCli } from '../support/cli.js';
import { startMesh } from '../support/mesh.js';
import { skill } from '../support/skills.js';

const moduleUrl = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`;

const hook = moduleUrl(`export function resolve(name, context, next) {
  if (name.startsWith('@modelcontextprotocol/')) throw new Error('The SDK was loaded.');
  return next(name, context);
}`);
const register = moduleUrl(`import { register } from 'node:module'; register("${hook}");`);
const withoutSdk = (...args: string[]) =>
  runCli(args, { program: [process.execPath, '--import', register] });

const mesh = await startMesh({ skills: [skill('echo')] });
afterAll(mesh.close);

const library = `
  import { startRunner } from 'skillmesh';
  await (await startRunner({ server: '${mesh.server}' })).close();`;

test.each([
  ['--help', [CLI, '--help']],
  ['call', [CLI, 'call', 'echo', '--server', mesh.server]],
  ['the library, with a runner', ['--input-type=module', '--eval', library]],
])('%s does not load the MCP SDK', async (_what, args) => {
  expect(await withoutSdk(...args)).toMatchObject({ code: 0 });
});

test('mcp does', async () => {
  const { stderr } = await withoutSdk(CLI, 'mcp', '--server', mesh.server);
  expect(stderr).toContain('The SDK was loaded.');
});
