import { expect, test, vi } from 'vitest';
import { startCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { codeOf } from '../support/skills.js';
import { stage } from '../support/stage.js';

const JS = `export function execute(input, ctx) {
  ctx.log.info({ input }, 'got ' + encodeURIComponent(input.token));
  setTimeout(() => ctx.log.info('late ' + input.token));
  if (input.print) console.log('printed', input);
  if (input.stray) Promise.reject(new Error('stray ' + input.token));
  throw new Error('refused ' + input.token.replace('Bearer ', ''));
}`;

const PYTHON = `import json
def execute(input, deps, ctx):
    ctx.log.info("got %r", input, extra={"input": input})
    print("printed", json.dumps(input))
    raise ValueError("refused " + input["token"])
`;

const fields = {
  breaker: false,
  input_schema: {
    properties: { token: {}, card: {}, mail: { 'x-sensitive': true }, agent: {}, note: {} },
    additionalProperties: true,
  },
  bind: {
    token: 'Bearer {{user.token}}',
    card: '{{user.card}}',
    mail: '{{caller.user}}',
    agent: '{{caller.agent}}',
  },
};

test('a runner’s log shows no value from the user zone, and no bound sensitive one', async () => {
  const dir = tempFolder({
    ...skillFiles('plain', JS, fields),
    ...skillFiles('isolated', JS, { ...fields, isolation: true }),
    ...skillFiles('python', PYTHON, fields, 'execute.py'),
  });
  const on = await stage();
  await on.router();
  const runner = startCli(['runner', dir, '--server', on.server]);
  await on.keep(Promise.resolve({ close: () => runner.stop('SIGKILL') }));
  await runner.waitFor('runner_started');
  const client = await on.client('support');

  async function callAs(name: string) {
    const user = client.onBehalfOf({ id: `${name}@Zq8.test` });
    const values = { token: `Zq8/tökén+${name}-12345678`, card: { number: 4111222233334444 } };
    await user.context({ op: 'set', zone: 'user', session_id: name, values });

    const inputs = { plain: { stray: true }, isolated: { print: true }, python: {} };
    for (const [skill, input] of Object.entries(inputs)) {
      const answer = await user.invoke(skill, { ...input, note: 'visible' }, { session_id: name });
      expect(codeOf(answer)).toBe('EXECUTION_ERROR');
    }
  }
  await Promise.all([callAs('ada'), callAs('bob')]);

  const count = (text: string) => runner.output.stderr.split(text).length - 1;
  await vi.waitFor(() => {
    const kinds = ['"skill_crashed"', '"late ***"', '"stray_error"', '"printed {'];
    expect(kinds.map(count)).toEqual([6, 4, 2, 4]);
  }, 20_000);

  expect(runner.output.stderr).not.toMatch(/Zq8|12345678|41112222/);
  expect(count('"agent":"support"')).toBeGreaterThanOrEqual(6);
  expect(count('"note":"visible"')).toBe(6);
});
