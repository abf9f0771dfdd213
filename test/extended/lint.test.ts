import { dirname } from 'node:path';
import { defineSkill, startRouter, startRunner } from 'skillmesh';
import { beforeAll, expect, it, onTestFinished } from 'vitest';
import { runCli } from '../support/cli.js';
import { skillFiles, tempFolder } from '../support/folders.js';
import { captureLog, startMesh } from '../support/mesh.js';
import { startSecuredNats } from '../support/secured.js';

const good = {
  description: 'Gets one order by its number, with its state.',
  not_for: ['Refunds.'],
  input_schema: { properties: { id: { type: 'string' } } },
  output_schema: {
    required: ['state', 'total'],
    properties: { state: { type: 'string' }, total: { type: 'number' } },
  },
};
const names = (length) => Array.from({ length }, (_, index) => `get_${'abcdefg'[index]}x`);
const fields = (properties) => ({ input_schema: { properties } });
const parameters = (length) => fields(Object.fromEntries(names(length).map((it) => [it, {}])));
const example = (parts) => ({ examples: [{ input: {}, ...parts }] });

type Cases = Record<string, [changes: object, ...findings: string[]]>;

async function lint(cases: Cases, ...flags: string[]) {
  const files = Object.entries(cases).map(([name, [changes]]) =>
    skillFiles(name, 'throw new Error("lint runs no code")', { ...good, ...changes }),
  );
  const cwd = tempFolder(Object.assign({}, ...files));
  const { code, stdout } = await runCli(['lint', '.', '--json', ...flags], { cwd });
  const report = JSON.parse(stdout);

  // The cases share one description, so all of them are confusable.
  const about = (name) =>
    report.findings
      .filter(({ file, rule }) => dirname(file) === name && rule !== 'confusable')
      .map(({ severity, rule }) => `${severity} ${rule}`);
  return { code, report, about };
}

const CASES: Cases = {
  'coupon.balance.query': [{ description: '查询一张优惠券还剩多少余额' }],
  getUserProfile: [{}],
  weather: [{}, 'warning name'],
  order_service: [{}, 'warning name'],
  get_v2: [{}, 'warning name'],
  get_thin: [{ description: 'Gets an order.' }, 'warning description'],
  get_thin_zh: [{ description: '查询订单' }, 'warning description'],
  get_bare: [{ not_for: [], output_schema: undefined }, 'warning not-for', 'warning output-schema'],
  get_six: [{ ...parameters(6), calls: names(4), timeout_ms: 30_000 }],
  get_seven: [{ ...parameters(7), calls: names(5) }, 'warning parameters', 'warning calls'],
  get_choices: [fields({ mode: { enum: names(5) }, currency: { enum: names(7) } })],
  get_modes: [fields({ action: { enum: names(6) } }), 'warning branches'],
  get_union: [
    {
      input_schema: {
        ...parameters(6).input_schema,
        oneOf: names(6).map((it) => ({ required: [it] })),
      },
    },
    'warning branches',
  ],
  get_default: [
    fields({ a: { type: 'string', default: null }, b: { type: 'string', default: 1 } }),
    'warning default',
  ],
  get_retried: [{ retry: { max_attempts: 2 } }, 'warning retry'],
  get_safely: [{ retry: { max_attempts: 2 }, read_only: true }],
  get_bad_input: [example({ input: { id: 1 } }), 'error example-input'],
  get_refusal: [example({ input: { id: 1 }, error: 'INPUT_INVALID_FORMAT' })],
  get_part: [example({ output: { state: 'paid' } })],
  get_part_of_union: [
    {
      ...example({ output: {} }),
      output_schema: {
        properties: { a: {}, b: {} },
        oneOf: [{ required: ['a'] }, { required: ['b'] }],
      },
    },
  ],
  get_account: [example({ dry_run: true, output: { summary: 'Would.' } })],
  get_bad_output: [example({ output: { state: 1 } }), 'error example-output'],
  get_stray_output: [example({ output: { status: 'paid' } }), 'error example-output'],
  get_undeclared: [example({ error: 'GONE' }), 'error example-error'],
  get_domain: [{ layer: 'domain', calls: ['get_unknown'] }],
  get_upward: [{ layer: 'foundation', calls: ['get_domain'] }, 'error layer'],
  get_sideways: [{ layer: 'foundation', calls: ['get_upward'] }],
  get_elsewhere: [{ layer: 'foundation', calls: ['get_unknown'] }, 'warning layer'],
  get_slowly: [{ timeout_ms: 30_001 }, 'error turn-budget'],
  get_invalid: [{ timeout: 5 }, 'error manifest'],
  get_twin: [{ name: 'get_six' }, 'error manifest'],
};

let linted: Awaited<ReturnType<typeof lint>>;
beforeAll(async () => {
  linted = await lint(CASES, '--turn-budget', '30s');
});

it.each(Object.entries(CASES))('judges %s', (name, [, ...findings]) => {
  expect(linted.about(name)).toEqual(findings);
});

it('fails for errors', () => {
  expect(linted).toMatchObject({ code: 1, report: { ok: false, compared: false } });
});

it('gives file, cause and remedy, passes with warnings, and says that it asked no mesh', async () => {
  const cwd = tempFolder(skillFiles('pay', '', good));

  expect(await runCli(['lint', 'pay'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(/^pay\/skill.json: warning \[name\] .*no noun\.\n {2}Say /),
    stderr: expect.stringContaining('Not compared'),
  });
});

it('warns of a token that would cross the network without TLS', async () => {
  const endpoints = ['http://crm.test', 'https://crm.test', 'http://localhost', `http://\${CRM}/a`];
  const files = endpoints.map((endpoint, at) => [
    `${at}/skill.json`,
    JSON.stringify({ ...good, name: `get_${at}`, endpoint, credential: 'crm' }),
  ]);
  const cwd = tempFolder(Object.fromEntries(files));
  const { findings } = JSON.parse((await runCli(['lint', '.', '--json'], { cwd })).stdout);

  expect(findings.filter(({ rule }) => rule === 'credential')).toMatchObject([
    { file: '0/skill.json', severity: 'warning' },
  ]);
});

it('warns of fields that do nothing beside an endpoint', async () => {
  const idle = { config: { a: 1 }, isolation: true, metrics: { hits: 'Hits.' } };
  const http = { ...good, endpoint: 'http://127.0.0.1:1' };
  const cwd = tempFolder({
    'a/skill.json': JSON.stringify({ ...http, ...idle, name: 'get_idle' }),
    'b/skill.json': JSON.stringify({ ...http, name: 'get_plain' }),
    ...skillFiles('get_code', '', { ...good, ...idle }),
  });
  const { findings } = JSON.parse((await runCli(['lint', '.', '--json'], { cwd })).stdout);

  expect(findings.filter(({ rule }) => rule === 'endpoint')).toMatchObject(
    Object.keys(idle).map((field) => ({
      file: 'a/skill.json',
      severity: 'warning',
      rule: 'endpoint',
      cause: expect.stringContaining(field),
    })),
  );
});

it('names skills that are easily confused, and why, unless each points to the other', async () => {
  const mail = 'Sends a mail message with a subject and a body to one recipient';
  const coupon = 'Tells how much credit is left on a coupon.';
  const { report } = await lint({
    get_order: [{}],
    'order.get': [{ description: 'Looks up a purchase by the code on its receipt.' }],
    mail_deliver: [{ description: `${mail}.`, ...fields({ to: {} }) }],
    mail_send: [{ description: `${mail} now.`, ...fields({ address: {} }) }],
    check_coupon: [{ description: coupon, not_for: ['Gift cards: use read_card.'] }],
    read_card: [{ description: coupon, not_for: ['Coupons: use check_coupon.'] }],
    tell_weather: [{ description: 'Tells the weather in a city for the next week.' }],
  });

  expect(report.findings.map(({ file, cause }) => `${dirname(file)}: ${cause}`)).toEqual([
    expect.stringMatching(
      /^mail_send: .* with mail_deliver: their texts are \d+% alike \(.*subject.*\)\.$/,
    ),
    'order.get: It is easily confused with get_order: their names have the same words; both take id.',
  ]);
});

it('judges a manifest whose code is not written yet', async () => {
  const cwd = tempFolder({ 'skill.json': JSON.stringify({ ...good, name: 'pay' }) });
  const { findings } = JSON.parse((await runCli(['lint', '.', '--json'], { cwd })).stdout);

  expect(findings).toMatchObject([{ file: '.', rule: 'manifest' }, { rule: 'name' }]);
});

it('compares with what is registered on a named mesh', async () => {
  const wider = fields({ id: { type: 'string' }, page: { type: 'integer' } });
  const narrower = { input_schema: { ...good.input_schema, required: ['id'] } };
  const cases: Cases = {
    get_reworded: [{ version: '1.0.0', not_for: ['Returns.'] }],
    get_wider: [{ version: '1.1.0', ...wider }],
    get_unbumped: [{ version: '1.0.0', ...wider }, 'error version-conflict'],
    get_narrower: [{ version: '1.1.0', ...narrower }, 'error breaking-change'],
    get_major: [{ version: '2.0.0', ...narrower }, 'warning breaking-change'],
    get_captured: [{ version: '1.1.0', capture: true }, 'warning safeguard'],
    get_captured_unbumped: [{ version: '1.0.0', capture: true }, 'error version-conflict'],
    get_older: [{ version: '0.9.0', ...narrower }],
  };
  const skills = [...Object.keys(cases), 'get_remote'].map((name) =>
    defineSkill({ ...good, name, version: '1.0.0', layer: 'domain', execute: () => ({}) }),
  );
  cases.get_new = [{ layer: 'foundation', calls: ['get_remote'] }, 'error layer'];

  const mesh = await startMesh({ skills });
  const { about, report } = await lint(cases, '--server', mesh.server).finally(mesh.close);

  expect(report.compared).toBe(true);
  for (const [name, [, ...findings]] of Object.entries(cases)) {
    expect(about(name), name).toEqual(findings);
  }
});

it("judges a serving workflow by its steps' flags, and looks in skills/ by default", async () => {
  const flow = (name, skill) => ({ ...good, name, workflow: [{ id: 'only', skill }] });
  const folder = (...flows) =>
    tempFolder(
      Object.fromEntries(flows.map((it) => [`skills/${it.name}/skill.json`, JSON.stringify(it)])),
    );

  const skills = [
    defineSkill({ ...good, name: 'get_order', read_only: true, execute: () => ({}) }),
    defineSkill({ ...good, name: 'set_order', execute: () => ({}) }),
  ];
  const dirs = [folder(flow('get_same', 'get_order'), flow('get_changed', 'get_order'))];
  const cwd = folder(flow('get_same', 'get_order'), {
    ...flow('get_changed', 'set_order'),
    version: '0.2.0',
  });

  const mesh = await startMesh({ skills, dirs });
  const { stdout } = await runCli(['lint', '--json', '--server', mesh.server], { cwd }).finally(
    mesh.close,
  );

  expect(JSON.parse(stdout).findings.filter((it) => it.severity === 'error')).toMatchObject([
    {
      file: 'skills/get_changed/skill.json',
      cause: expect.stringContaining('no longer read_only'),
    },
  ]);
});

it('compares with a secured mesh, as an agent or as an operator', async () => {
  const nats = await startSecuredNats(['agent.ci', 'runner.default']);
  const { log } = captureLog();
  const skills = [
    defineSkill({ ...good, name: 'get_order', read_only: true, execute: () => ({}) }),
  ];

  const parts = [nats, await startRouter({ ...nats.as('router.main'), log })];
  onTestFinished(async () => {
    for (const part of parts.reverse()) await part.close();
  });
  parts.push(await startRunner({ ...nats.as('runner.default'), log, skills }));

  const cwd = tempFolder({
    ...skillFiles('skills/get_order', 'export default () => ({})', { ...good, name: 'get_order' }),
    'mesh.yaml': 'agents: { ci: { team: default } }',
  });
  const as = (identity, ...args) =>
    runCli([...args, '--server', nats.server, '--nkey', nats.as(identity).nkey], { cwd });
  await as('operator.admin', 'apply');

  for (const run of [
    as('agent.ci', 'lint', '--agent', 'ci'),
    as('operator.admin', 'lint', '--all'),
  ]) {
    expect((await run).stdout).toContain('[version-conflict]');
  }
});
