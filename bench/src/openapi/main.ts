// Imports documents, hosts their skills on a mesh, calls each one against a mock on loopback, and
// checks the requests against the documents. It exits with 1 unless every request is right.
import { deepStrictEqual, strictEqual } from 'node:assert';
import { spawnSync } from 'node:child_process';
import { basename, join } from 'node:path';
import { Command } from 'commander';
import type { ImportReport, Result } from '../../../dist/authoring/openapi/report.js';
import { subjects } from '../../../dist/bus/subjects.js';
import { askRouter } from '../../../dist/cli/flags/connection.js';
import type { Answer, Client } from '../../../dist/index.js';
import { CLI } from '../cli.js';
import { runProgram } from '../program.js';
import { type Stage, startMesh, withStage } from '../stage.js';
import { callFor, inputOf } from './call.js';
import { BASE_PATH, checkRequest, SECRET } from './check.js';
import { type Operation, operationsIn, type Part } from './document.js';
import { ANSWER, startMock } from './mock.js';

type Mock = Awaited<ReturnType<typeof startMock>>;

const DELETING = /delete|remove|destroy|purge|erase|revoke|uninstall/i;

const files = new Command('npm run bench:openapi --')
  .description('Counts the operations that send the right request once they are imported.')
  .argument('<file...>', 'Swagger 2.0 or OpenAPI 3 documents')
  .parse().args;

function importInto(out: string, file: string, mock: Mock): ImportReport {
  const flags = ['--out', out, '--prefix', 'bench', '--base-url', mock.url + BASE_PATH, '--json'];
  const { stdout, stderr } = spawnSync(
    process.execPath,
    [CLI, 'import', 'openapi', file, ...flags],
    {
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    },
  );
  if (!stdout) throw new Error(stderr.trim());

  const report: ImportReport = JSON.parse(stdout);
  for (const { name } of report.variables) {
    // The address keeps its default, which is the mock.
    if (name === 'OPENAPI_BENCH_URL') delete process.env[name];
    else process.env[name] = SECRET + name;
  }
  return report;
}

/** Calls a skill twice: with only what is required, and with everything. Throws for any fault. */
async function tryOperation(
  operation: Operation,
  result: Result | undefined,
  { server }: Stage,
  client: Client,
  mock: Mock,
) {
  const { method, path, id, security, parameters } = operation;
  if (result?.status !== 'added' || !result.name) throw new Error(`not imported: ${result?.cause}`);

  const described = await client.describe(result.name);
  if (!described.ok) throw new Error(`not registered: ${described.error.message}`);

  const { read_only, idempotent, confirm, input_schema } = described.data;
  const isRead = ['GET', 'HEAD', 'OPTIONS', 'TRACE'].includes(method);

  // Whether another method deletes is the importer's judgement, but the document must suggest it.
  const deletes = method === 'DELETE' || (confirm === true && DELETING.test(`${path} ${id}`));
  strictEqual(read_only, isRead && !deletes, 'read_only');
  strictEqual(idempotent, read_only || ['PUT', 'DELETE'].includes(method), 'idempotent');

  // A parameter that a security scheme may fill is no input, if the skill does not list it.
  const fields = Object.keys(input_schema.properties ?? {});
  const isKey = (it: Part) =>
    !fields.includes(it.name) &&
    (!security ||
      security.flat().some(({ name }) => name?.toLowerCase() === it.name.toLowerCase()));

  for (const isFull of [false, true]) {
    const call = callFor(operation, isFull, isKey);
    const isNamed = parameters.some((it) => it.name === 'body');
    const own =
      Object.values(operation.bodies).some((it) => it.schema?.properties?.body) &&
      !(input_schema.properties as Record<string, Part> | undefined)?.body?.properties;
    const input = inputOf(
      call,
      parameters,
      fields.includes(isNamed ? 'request_body' : 'body') && !own,
    );

    mock.requests.length = 0;
    let answer: Answer = await client.invoke(result.name, input);

    const approval_id: string | undefined = answer.ok
      ? undefined
      : (answer.error.details?.approval_id as string | undefined);
    if (approval_id) {
      strictEqual(mock.requests.length, 0, 'requests before the approval');
      await askRouter({ server }, subjects.approval('bench'), { op: 'approve', approval_id });
      answer = await client.invoke(result.name, input, { approval_id });
    }
    if (!answer.ok) throw new Error(`${answer.error.code}: ${answer.error.message}`);

    const [request, ...more] = mock.requests;
    if (!request || more.length > 0) throw new Error(`${mock.requests.length} requests were sent`);

    strictEqual(Boolean(approval_id), deletes, 'the approval');
    await checkRequest(operation, call, request);
    deepStrictEqual(answer.data, method === 'HEAD' ? null : ANSWER, 'the output');
  }
}

function causeOf(error: unknown): string {
  const { message, actual, expected, operator } = error as Record<string, unknown>;
  const shown = (value: unknown) => `${JSON.stringify(value)}`.slice(0, 200);
  const what = `${message}`.replace(/\n.*/s, '').slice(0, 300);
  return /equal/i.test(`${operator}`)
    ? `${what} is ${shown(actual)}, not ${shown(expected)}`
    : what;
}

const measure = (file: string, signal: AbortSignal) =>
  withStage(async (stage) => {
    const operations = await operationsIn(file);
    const mock = stage.keep(await startMock());
    const out = join(stage.folder, 'skills');

    const { skills } = importInto(out, file, mock);
    const results = new Map(skills.map((it) => [it.operation, it]));
    const client = await startMesh(stage, { dirs: [out] });
    let right = 0;

    for (const operation of operations) {
      signal.throwIfAborted();
      const route = `${operation.method} ${operation.path}`;

      await tryOperation(operation, results.get(route), stage, client, mock).then(
        () => right++,
        (error) => console.log(`  ${route}: ${causeOf(error)}`),
      );
    }
    return { right, all: operations.length };
  });

const share = ({ right, all }: { right: number; all: number }) =>
  `${right} of ${all} operations (${((100 * right) / (all || 1)).toFixed(1)}%)`;

await runProgram(async (signal) => {
  const total = { right: 0, all: 0 };

  for (const file of files) {
    try {
      const { right, all } = await measure(file, signal);
      console.log(`${basename(file)}: ${share({ right, all })}`);
      if (right < all || all === 0) process.exitCode = 1;
      total.right += right;
      total.all += all;
    } catch (error) {
      signal.throwIfAborted();
      console.log(`${basename(file)}: not measured: ${causeOf(error)}`);
      process.exitCode = 1;
    }
  }
  console.log(`\nIn all: ${share(total)}`);
});
