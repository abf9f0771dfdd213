// run.mjs SUITE_FOLDER [server|client REVISION [SCENARIO]]
// Runs the protocol's conformance suite against the gateway and the hosting client. It fails unless
// exactly the scenarios in expected-failures.yaml fail. Given one scenario, it prints that one's checks.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startMesh } from './mesh.mjs';
import { faultsIn, judge } from './verdicts.mjs';

const [suite, ...chosen] = process.argv.slice(2);
const scratch = mkdtempSync(join(tmpdir(), 'skillmesh-conformance-'));

process.env.SKILLMESH_EMBEDDING_MODEL = 'none';
const mesh = await startMesh(join(scratch, 'nats'));

async function runSuite(role, flags, stdio) {
  const client = `node ${join(import.meta.dirname, 'hosting-client.mjs')}`;
  const target = role === 'server' ? ['--url', mesh.mcpUrl] : ['--command', client];
  const env = { ...process.env, NATS_URL: mesh.server };
  const args = [join(suite, 'dist/index.js'), role, ...target, ...flags];

  const [code] = await once(spawn(process.execPath, args, { env, stdio, cwd: scratch }), 'close');
  return code;
}

async function scoreOf(role, revision) {
  const results = join(scratch, `${role}-${revision}`);
  await runSuite(
    role,
    ['--requirements', revision, '--timeout', '240000', '-o', results],
    'ignore',
  );

  const { score, surprises } = judge({ suite, role, revision }, faultsIn(results));
  console.log([`${role}, ${revision}: ${score}`, ...surprises].join('\n  '));
  if (surprises.length > 0) process.exitCode = 1;
  return score;
}

try {
  const [role, revision, scenario] = chosen;

  if (scenario) {
    const flags = ['--scenario', scenario, '--spec-version', revision, '--force'];
    process.exitCode = await runSuite(role, flags, 'inherit');
  } else {
    await scoreOf(role, revision);
  }
} finally {
  await mesh.close();
  rmSync(scratch, { recursive: true });
}
