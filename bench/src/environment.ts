import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import os from 'node:os';
import { natsServerBinary } from '../../dist/local-server/index.js';
import { pythonVersions } from './python.js';
import { redisVersion } from './servers/redis.js';

const PRODUCT = new URL('../../', import.meta.url);
const BENCH = new URL('../', import.meta.url);

interface Package {
  version: string;
  dependencies: Record<string, string>;
}

const packageIn = (folder: URL): Package =>
  JSON.parse(readFileSync(new URL('package.json', folder), 'utf8'));

const installed = (name: string, folder: URL) =>
  packageIn(new URL(`node_modules/${name}/`, folder)).version;

export async function describeEnvironment() {
  const server = execFileSync(await natsServerBinary(), ['--version'], { encoding: 'utf8' });
  const peers = Object.keys(packageIn(BENCH).dependencies);

  return {
    hardware: {
      cpu: os.cpus()[0]?.model ?? 'unknown',
      cores: os.availableParallelism(),
      memory_gib: Math.round(os.totalmem() / 2 ** 30),
      system: `${os.type()} ${os.release()} ${os.arch()}`,
      load_at_start: os.loadavg()[0] ?? 0,
    },
    versions: {
      skillmesh: packageIn(PRODUCT).version,
      node: process.versions.node,
      'nats-server': server.replace(/^nats-server: v?/, '').trim(),
      'redis-server': redisVersion() ?? 'not installed',
      '@nats-io/transport-node': installed('@nats-io/transport-node', PRODUCT),
      '@modelcontextprotocol/server': installed('@modelcontextprotocol/server', PRODUCT),
      ...pythonVersions(),
      ...Object.fromEntries(peers.map((name) => [name, installed(name, BENCH)])),
    },
  };
}

export type Environment = Awaited<ReturnType<typeof describeEnvironment>>;
