// How an example differs from the rule for its language. A note belongs to the block, or to the
// lines of a shell block, that hold its key. A list has one note for each such line.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { testSkill } from 'skillmesh/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { skillFiles, tempFolder, writeFiles } from '../../support/folders.js';
import { startService } from '../../support/http.js';
import { ROOT } from './pages.js';
import { codeWith, type Project } from './project.js';
import { ORDER } from './shop.js';
import { SHOP_DOCUMENT } from './shop-document.js';

export interface Note {
  /** Why it is neither compiled nor run. A command line is still parsed. */
  exempt?: string;
  /** Gives the text to use in its place. `printed` is what the block's earlier lines printed. */
  prepare?(code: string, project: Project, printed: string): string | Promise<string>;
  /** The code that it is meant to fail with. */
  fails?: string;
  prints?: string;
  /** It does not end by itself, and is stopped after it has printed this. */
  until?: string;
  /** Takes the place of running it. */
  check?(code: string, project: Project): Promise<void>;
}

/** The pages whose Python examples need the package installed. `python/tests/` runs those. */
export const RUN_BY_PYTEST = /^README|^docs\/(python|langchain|pydantic-ai|openai-agents)/;

/** Lines that are parsed and not run, on any page. */
export const NOT_RUN: [RegExp, reason: string][] = [
  [/^docker |^\(umask|>> \.env/, 'It needs a Docker engine. See compose.test.ts.'],
  [/\bnpm (install|start|test|run)\b/, 'It installs or builds. See package.test.ts and .ci/run.'],
  [/^pip /, 'It installs or builds. See python/tests/test_package.py.'],
  [/\bnpx vitest run test\//, 'It rewrites files of this repository.'],
  [/^nats-server |--server |--nkey /, 'It needs a server of its own. See test/teams.'],
];

const exempt = (reason: string): Note => ({ exempt: reason });
const swap = (from: string, to: string): Note => ({ prepare: (code) => code.replace(from, to) });

const WIRE = exempt('wire.test.ts runs it.');
const SDKS = exempt('agent-sdks.test.ts compiles and runs it.');
const PYTEST = exempt('python/tests/runner/test_command.py runs it.');
const SAMPLE = exempt('It is output, with the times and counts of one run.');
const DIAGRAM = exempt('It is a diagram.');
const OFFLINE: Note = { prepare: (line) => `${line} --dry-run`, prints: 'Would' };

const printedBy = (line: string): Note => ({
  async check(code, { start }) {
    const { stdout, stderr } = await start(line).ended;
    expect(stdout + stderr).toContain(code.trim());
  },
});

/** Fills a placeholder with an id that an earlier line printed. */
const earlier = (placeholder: string, pattern: RegExp): Note => ({
  prepare: (line, _, printed) => line.replace(placeholder, printed.match(pattern)?.[1]),
});

/** The block is the code of a skill, which is called with each input and must give its answer. */
const skillCode = (file: string, fields: object, ...cases: [object, object][]): Note => ({
  async check(code) {
    const folder = `${tempFolder(skillFiles('some_skill', code, fields, file))}/some_skill`;
    const calls = 'calls' in fields ? { get_order: () => ({ state: 'delivered' }) } : {};
    await expectAnswers(await testSkill(folder, { calls }), cases);
  },
});

async function expectAnswers(subject, cases: [input: object, answer: object][]) {
  onTestFinished(subject.close);

  for (const [input, answer] of cases) {
    expect(await subject.invoke(input, { context: { task: {} } })).toMatchObject(answer);
  }
}

/** The block is a `SKILL.md`, which must give this manifest. */
const agentSkill = (manifest: object): Note => ({
  async check(code) {
    const skill = await testSkill(tempFolder({ 'SKILL.md': code }));
    onTestFinished(skill.close);
    expect(skill.manifest).toMatchObject(manifest);
  },
});

const nested = (file: string) =>
  skillCode(file, { calls: ['get_order'] }, [{ order_id: ORDER }, { data: { refundable: true } }]);

const quoteStay: Note = {
  async check(code, { cwd }) {
    writeFiles(cwd, { '_stay/skills.ts': code });
    const arrive = '2025-03-01';

    await expectAnswers(await testSkill(join(cwd, '_stay/skills.ts#quote_stay')), [
      [{ arrive, leave: '2025-03-04' }, { data: { nights: 3, total: 240 } }],
      [{ arrive, leave: arrive }, { error: { message: 'leave: must be after arrive' } }],
    ]);
  },
};

const getOrder: Note = {
  async check(code) {
    const orders = createServer((request, response) =>
      response.writeHead(request.url === `/${ORDER}` ? 200 : 404).end('{"total": 20}'),
    );
    await once(orders.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void orders.close());
    vi.stubEnv('ORDERS_URL', `http://127.0.0.1:${orders.address().port}`);

    const manifest = codeWith('writing-skills.md', 'name: get_order');
    await expectAnswers(
      await testSkill(tempFolder({ 'skill.yaml': manifest, 'execute.ts': code })),
      [
        [{ order_id: ORDER }, { data: { total: 20 } }],
        [{ order_id: '99999999' }, { error: { code: 'ORDER_NOT_FOUND' } }],
      ],
    );
  },
};

const outOfStock: Note = {
  async check(body) {
    vi.stubEnv('ORDERS_URL', (await startService(() => ({ status: 409, body }))).url);
    vi.stubEnv('ORDERS_TOKEN', 'a-token');

    const folder = tempFolder({ 'skill.yaml': codeWith('http-skills.md', 'endpoint:') });
    await expectAnswers(await testSkill(folder), [[{ sku: 'A1' }, JSON.parse(body)]]);
  },
};

const TRANSLATE_TS = (body: string) => `import type { SkillContext } from 'skillmesh';
const translate = async (text: string, _: AbortSignal) => ({ text, read: 1, written: 2 });
export default async function execute(input: { text: string }, ctx: SkillContext) {
${body}return { text: reply.text };
}`;

const TRANSLATE_PY = (body: string) => `from types import SimpleNamespace
def translate(text): return SimpleNamespace(text=text, read=1, written=2)
def execute(inputs, deps, ctx):
${`${body}return {"text": reply.text}`.replace(/^/gm, '    ')}`;

const translating = (file: string, prepare: Note['prepare']): Note => ({
  ...skillCode(file, {}, [{ text: 'Hej' }, { data: { text: 'Hej' } }]),
  prepare,
});

const throughGateway = (prints: string): Note => ({
  prepare: (line, { gateway }) => line.replace('127.0.0.1:4290', gateway),
  prints,
});

export const NOTES: Record<string, Record<string, Note | Note[]>> = {
  'README.md': {
    curl: throughGateway('"ok":true'),
    '# Weekly engineering report': exempt('It is output, with made-up values.'),
    '{"txt"': { fails: 'INPUT_MISSING_FIELD' },
    'skillmesh tail': { until: 'INPUT_MISSING_FIELD' },
    'call greet_user': {
      prepare: (line, { served }) => served('greet_user').then(() => line),
      prints: 'Ada',
    },
    defineSkill: {
      async check(code, { cwd, served }) {
        writeFiles(cwd, { 'skills/stock.skills.ts': code });
        await served('get_stock');
      },
    },
    "agent: 'assistant'": { prints: 'in_stock: 12' },
  },
  'docs/agent-sdks.md': { 'generateText(': SDKS, 'runTools(': SDKS, onApproval: SDKS },
  'docs/agent-skills.md': {
    'Group the changes': agentSkill({ name: 'release-notes', version: '0.1.0' }),
    'skillmesh-owner': agentSkill({ version: '1.2.0', owner: 'docs', allow: ['support', 'sales'] }),
    'call release-notes': [
      {
        async prepare(line, { cwd, served }) {
          writeFiles(join(cwd, 'skills/release-notes'), {
            'references/style.md': 'Be brief.',
            'SKILL.md': codeWith('agent-skills.md', 'Group the changes'),
          });
          await served('release-notes');
          return line;
        },
        prints: 'Group the changes',
      },
      { prints: 'Be brief.' },
    ],
  },
  'docs/approvals.md': {
    'mesh.decision': { fails: 'CONFIRMATION_REQUIRED' },
    ' ID ': {
      async prepare(line, { mesh }) {
        // An approved call would run, so each line gets its own.
        const amount = 200 + line.length;
        const { error } = await mesh.invoke('refund_order', { order_id: ORDER, amount });
        return line.replace('ID', error.details.approval_id);
      },
    },
  },
  'docs/architecture.md': {
    '──': DIAGRAM,
    noWeekends: {
      prepare: (code) =>
        code.replaceAll(
          /from '(.+)'/g,
          (_, path) => `from '${join(ROOT, 'dist/router/checks', path)}'`,
        ),
    },
  },
  'docs/audit.md': {
    APPROVER: SAMPLE,
    'auth add': exempt('It needs a folder of keys. See audit-command.test.ts.'),
  },
  'docs/bundled-skills.md': { http_get: OFFLINE, web_pages_extract: OFFLINE },
  'docs/commands.md': {
    '# from now on': { until: 'Following events' },
    '--since 15m': { until: 'Following events' },
    '| jq': swap('| jq .', ''),
    '--skill get_order': { until: 'Following events' },
  },
  'docs/console.md': {
    'skillmesh dev': exempt("The test's own mesh is this command."),
    'already running': { ...swap('console', 'console --port 0'), until: 'http://' },
    'export SKILLMESH': exempt('It is for the next line.'),
    '--host': exempt('It listens beyond loopback.'),
  },
  'docs/context.md': {
    'skillmesh tail': { until: 'Following events' },
    'ctx.task.get': skillCode('execute.ts', { context: { reads: ['cart'], writes: ['cart'] } }, [
      { item: 'tea' },
      { data: { items: 1 } },
    ]),
  },
  'docs/credentials.md': {
    'apply mesh.yaml': {
      prepare(line, { cwd }) {
        const config = codeWith('credentials.md', 'kind: oauth');
        writeFiles(cwd, { 'upstreams.yaml': config, 'client-secret.txt': 'a\n', 'key.txt': 'b\n' });
        return line.replace('mesh.yaml', 'upstreams.yaml');
      },
    },
  },
  'docs/debugging.md': {
    TOOK: SAMPLE,
    SHARE: SAMPLE,
    '--cpu-profile': swap('10s', '1s'),
    'await ctx.usage': translating('execute.ts', TRANSLATE_TS),
    'with ctx.usage': translating('execute.py', TRANSLATE_PY),
  },
  'docs/deployment.md': {
    // A folder of its own: once another runner has registered dev's skills, dev may not announce them again.
    'router skills': {
      prepare: (line) =>
        line.replace(
          / skills$/,
          ` ${tempFolder(skillFiles('in_router', 'export default () => 1'))}`,
        ),
      until: 'router_started',
    },
    sync_interval: {
      async check(code) {
        const file = `${tempFolder({ 'nats.conf': code })}/nats.conf`;
        execFileSync(process.env.NATS_SERVER_BIN, ['-t', '--config', file], { stdio: 'pipe' });
      },
    },
  },
  'docs/examples.md': {
    curl: { prepare: (line, { warehouse }) => line.replace('127.0.0.1:4281', warehouse) },
    '# live': { prints: 'Leipzig depot' },
    '# WMS_UNAVAILABLE': { fails: 'WMS_UNAVAILABLE' },
    APPROVAL_ID: earlier('APPROVAL_ID', /approval_id\W+([\w-]{16,})/),
    'call process_return': [{ fails: 'CONFIRMATION_REQUIRED' }, { prints: 'refunded' }],
  },
  'docs/faults.md': {
    KEY_ID: exempt('It needs a runner that died. See test/faults/keys.test.ts.'),
  },
  'docs/gateway.md': {
    'skills/json_parse -d': throughGateway('"ok":true'),
    'Idempotency-Key': throughGateway('job_id'),
    JOB_ID: {
      prepare: (line, { gateway }, printed) =>
        line
          .replace('127.0.0.1:4290', gateway)
          .replace('JOB_ID', printed.match(/"job_id":"(\w+)/)[1]),
      prints: '"state":"done"',
    },
    '--agent web --port': { ...swap('8080', '0'), until: 'The gateway is at' },
    '--issuer': exempt('It needs a provider. See gateway/tokens.test.ts.'),
  },
  'docs/meshes.md': {
    '--prefix acme': exempt('It needs another mesh. See meshes/catalogue.test.ts.'),
    'acme.get_order': exempt('It needs another mesh. See meshes/calls.test.ts.'),
    '--agent acme_partner': { ...swap('8080', '0'), until: 'The gateway is at' },
  },
  'docs/http-skills.md': { '"error"': outOfStock },
  'docs/jobs.md': {
    JOB_ID: earlier('JOB_ID', /"job_id": "(.+)"/),
    TasksClientExtension: throughGateway('2030-01'),
  },
  'docs/library.md': {
    "agent: 'support'": { prints: 'delivered' },
    startRouter: {
      prepare: (code) => `${code.replace('9100', '0')}console.log('Up.');`,
      until: 'Up.',
    },
  },
  'docs/manifest.md': {
    INPUT_MISSING_FIELD: printedBy(`skillmesh call refund_order '{"amount": 900}'`),
  },
  'docs/mcp-conformance.md': { '.ci/mcp-conformance': exempt('.ci/run runs it.') },
  'docs/mcp.md': {
    'skillmesh login': exempt('It waits for a person. See mcp-login.test.ts.'),
    CRM_LISTING_TOKEN: swap(`\${CRM_LISTING_TOKEN}`, 'a-token'),
    '--http-port': { ...swap('8808', '0'), until: 'Serving MCP' },
    'runner --mcp': { until: 'mcp_server_up' },
    'call files.': {
      prepare: (line, { served }) => served('files.list_directory').then(() => line),
      prints: 'mcp.json',
    },
  },
  'docs/mcp-resources.md': {
    'runner --mcp': { until: 'mcp_server_up' },
    'call demo.': {
      prepare: (line, { served }) => served('demo.mcp.resources.read').then(() => line),
      prints: 'Resource 1',
    },
  },
  'docs/models.md': {
    'export SKILLMESH': exempt("The test's own model is in these variables."),
    'Use when:': {
      async check(card, { mesh }) {
        const found = await mesh.find('get_order');
        const { prompt } = mesh.offer(found.data, { format: 'prompt' });
        expect(prompt).toContain(card.trim());
      },
    },
    'check-tools.ts': exempt('It needs a public data set.'),
  },
  'docs/monitoring.md': { 'skillmesh otlp': exempt('It needs a collector. See otlp.test.ts.') },
  'docs/openapi.md': {
    'import openapi': {
      prepare(line, { cwd }) {
        writeFiles(cwd, { 'shop.yaml': SHOP_DOCUMENT });
        return line;
      },
    },
    '2 added': printedBy('skillmesh import openapi shop.yaml --out again --tag orders'),
    'x-openapi': {
      async check(code, { cwd }) {
        const written = readFileSync(join(cwd, 'imported/shop.cancel_order/skill.yaml'), 'utf8');
        // The formatter takes the spaces out of the page's lists.
        expect(written.replace(/\[ (.*?) \]/g, '[$1]')).toContain(code);
      },
    },
  },
  'docs/protocol.md': {
    'agent ── ': DIAGRAM,
    'import nats': WIRE,
    'package main': WIRE,
    '.venv/': WIRE,
    'go mod': WIRE,
    'go run': WIRE,
    'go install': WIRE,
    'nats request': WIRE,
    'nats sub': WIRE,
    'nats micro': WIRE,
  },
  'docs/python-runner.md': { 'python -m': PYTEST, 'skillmesh call': PYTEST },
  'docs/rollouts.md': { DIFFERENCE: SAMPLE },
  'docs/selection.md': {
    DECISION: {
      async prepare(line, { mesh }) {
        return line.replace('DECISION', (await mesh.find('Where is my parcel?')).data.decision_id);
      },
    },
  },
  'docs/teams.md': { 'ctx.invoke<': nested('execute.ts'), 'ctx.ainvoke': nested('execute.py') },
  'docs/testing.md': {
    'export const deps': {
      check: async (_, { start }) =>
        expect(await start('skillmesh test skills/refund_order').ended).toMatchObject({ code: 0 }),
    },
    "from 'vitest'": {
      async check(code, { cwd, start }) {
        writeFiles(cwd, { 'refund.test.ts': code });
        const ended = await start('node node_modules/vitest/vitest.mjs run refund.test.ts').ended;
        expect(ended.code, ended.stdout + ended.stderr).toBe(0);
      },
    },
    'has no noun': {
      async check(code, { start }) {
        const dir = tempFolder({
          'skills/pay/skill.yaml': 'name: pay\ndescription: Pays.',
          'skills/pay/execute.js': '',
        });
        expect((await start(`skillmesh lint ${dir}/skills`).ended).stdout).toContain(code);
      },
    },
    '--export': {
      async prepare(line, { cwd, mesh, start }) {
        writeFiles(cwd, { 'mesh.yaml': 'routing: { keep_requests: all }' });
        await start('skillmesh apply').ended;
        await mesh.find('Where is my parcel?');
        return line;
      },
    },
    'RANKED ABOVE': exempt('It is output, of a ranking that goes wrong.'),
    './skill-types.js': { prints: 'array' },
  },
  'docs/versions.md': { 'is staged:': printedBy('skillmesh list') },
  'docs/workflows.md': {
    RUN_ID: exempt('It needs an undo that failed. See remaining-effects.test.ts.'),
  },
  'docs/writing-skills.md': {
    'get_order/execute.ts': getOrder,
    'export const quoteStay': quoteStay,
    startRunner: { prepare: (code) => `${code}console.log('Up.');`, until: 'Up.' },
  },
};
