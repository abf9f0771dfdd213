// run.mjs SUITE_FOLDER [server|client [REVISION [SCENARIO]]]
// Runs the protocol's conformance suite against the gateway and the hosting client. It fails unless
// exactly the scenarios in expected-failures.yaml fail, and the manual gives these scores. With a
// scenario, it prints that one's checks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startHostingClient } from './hosting-client.mjs';
import { startMesh } from './mesh.mjs';
import { extraScenarios, faultsIn, judge } from './verdicts.mjs';

const REVISIONS = ['2026-07-28', '2025-11-25'];
const MANUAL = join(import.meta.dirname, '../../docs/mcp-conformance.md');

const [suite, role, revision, scenario] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), 'skillmesh-conformance-'));

process.env.SKILLMESH_EMBEDDING_MODEL = 'none';
const mesh = await startMesh(join(scratch, 'nats'));
const client = await startHostingClient(mesh.server, scratch);

async function runSuite(role, flags, stdio) {
  const target = role === 'server' ? ['--url', mesh.mcpUrl] : ['--command', client.command];
  const args = [join(suite, 'dist/index.js'), role, ...target, '--timeout', '120000', ...flags];

  const [code] = await once(spawn(process.execPath, args, { stdio, cwd: scratch }), 'close');
  return code;
}

const flagsFor = (scenario, revision) => [
  '--scenario',
  scenario,
  '--spec-version',
  revision,
  '--force',
];

async function check(role, revision) {
  const results = join(scratch, `${role}-${revision}`);
  await runSuite(role, ['--requirements', revision, '-o', results], 'ignore');
  for (const name of extraScenarios({ role, revision }))
    await runSuite(role, [...flagsFor(name, revision), '-o', results], 'ignore');

  const { score, surprises } = judge({ suite, role, revision }, faultsIn(results));
  const row = new RegExp(`\\| ${role} +\\| ${revision} +\\| ${score} `);
  if (!row.test(readFileSync(MANUAL, 'utf8'))) surprises.push('the manual gives another score');

  console.log([`${role}, ${revision}: ${score}`, ...surprises].join('\n  '));
  if (surprises.length > 0) process.exitCode = 1;
}

try {
  if (scenario) {
    process.exitCode = await runSuite(role, flagsFor(scenario, revision), 'inherit');
  } else {
    for (const oneRole of role ? [role] : ['server', 'client'])
      for (const oneRevision of revision ? [revision] : REVISIONS)
        await check(oneRole, oneRevision);
  }
} finally {
  await client.close();
  await mesh.close();
  rmSync(scratch, { recursive: true });
}
