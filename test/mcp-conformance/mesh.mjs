import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pino } from 'pino';
import { startRouter, startRunner } from 'skillmesh';
import { startLocalServer } from '../../dist/local-server/index.js';
import { skills } from './fixture-skills.mjs';

const CLI = join(import.meta.dirname, '../../dist/cli/main.js');

async function startGateway(server) {
  const flags = ['--server', server, '--port', '0', '--max-tools', '100', '--approver', 'kim'];
  const child = spawn(process.execPath, [CLI, 'gateway', ...flags]);
  const ended = once(child, 'close');
  const close = () => child.kill() && ended;

  child.stdout.resume();
  for await (const line of createInterface(child.stderr)) {
    const [url] = /http:[^,\s"]+/.exec(line) ?? [];
    if (url) return { url: `${url}/mcp`, close };
  }
  throw new Error('The gateway did not start.');
}

/** A mesh on loopback with the suite's fixtures, behind a gateway. */
export async function startMesh(dataDir) {
  const log = pino({ level: 'error' });
  const nats = await startLocalServer({ port: 0, dataDir });
  const server = nats.url;

  const router = await startRouter({ server, log });
  const mcp = join(import.meta.dirname, 'mcp.json');
  const dirs = [join(import.meta.dirname, 'release-notes')];
  const runner = await startRunner({ server, log, skills, dirs, mcp });
  const gateway = await startGateway(server);

  async function close() {
    for (const part of [gateway, runner, router, nats]) await part.close();
  }
  return { server, mcpUrl: gateway.url, close };
}
