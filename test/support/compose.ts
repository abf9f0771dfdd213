// Runs the services of docker-compose.yml as plain processes. Each replica gets a folder as its
// root, which holds its own mounts alone, and a free loopback port for each that it listens on.
import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';
import { expect, vi } from 'vitest';
import { parse } from 'yaml';
import { CLI, runCli, startCli } from './cli.js';
import { tempFolder, writeFiles } from './folders.js';
import { reservePort } from './ports.js';
import { program } from './programs.js';
import { QUICKLY } from './prometheus.js';
import type { Json } from './wire.js';

export const ROOT = join(import.meta.dirname, '../..');

const PORTS = /\b(4222|8222|9100|4280|4290|9090)\b/g;

export const composeConfig = (env: Record<string, string>) =>
  runCli(['--env-file', '/dev/null', 'config', '--format', 'json'], {
    cwd: ROOT,
    env,
    program: [program('docker-compose')],
  });

export function plainCompose({ services, volumes }: Json) {
  const volumesDir = tempFolder();
  for (const name of Object.keys(volumes)) mkdirSync(join(volumesDir, name));

  const bin = tempFolder();
  symlinkSync(CLI, join(bin, 'skillmesh'));
  symlinkSync(`${process.env.NATS_SERVER_BIN}`, join(bin, 'nats-server'));

  const replicas: Json[] = [];
  const of = (name: string) => replicas.filter((it) => it.name === name);
  const addressOf = (name: string, port: number) => of(name)[0].addresses[port];

  /** There is no DNS here, so a name becomes the list of its replicas. */
  function withoutDns(text: string): string {
    const config = parse(text);

    for (const job of config.scrape_configs) {
      job.static_configs = job.dns_sd_configs.map(({ names, port }) => ({
        targets: names.flatMap(of).map(({ addresses }) => addresses[port]),
      }));
      delete job.dns_sd_configs;
    }
    return JSON.stringify({ ...config, global: { ...config.global, ...QUICKLY } });
  }

  async function create(name: string) {
    const { command, environment = {}, volumes: mounts, healthcheck, image } = services[name];
    const root = tempFolder();

    const addresses: Record<string, string> = {};
    const files = mounts.filter(({ type }) => type === 'bind');
    const texts = files.map(({ source }) => readFileSync(source, 'utf8'));

    for (const port of new Set([...command, ...texts].join(' ').match(PORTS))) {
      addresses[port] = `127.0.0.1:${(await reservePort()).port}`;
    }

    const tops = new Set(mounts.map(({ target }) => target.split('/')[1]));
    const local = (text: string) =>
      text
        .replace(
          /^(\w+):\/\/([a-z]+):(\d+)$/,
          (_, to, host, port) => `${to}://${addressOf(host, port)}`,
        )
        .replaceAll('0.0.0.0', '127.0.0.1')
        .replace(PORTS, (port) => addresses[port].split(':')[1])
        .replace(/(?<=^|[="])\/(\w+)/g, (path, top) => (tops.has(top) ? root + path : path));

    for (const { type, source, target } of mounts) {
      mkdirSync(dirname(root + target), { recursive: true });
      if (type === 'volume') symlinkSync(join(volumesDir, source), root + target);
    }
    files.forEach(({ target }, at) => {
      const adapt = basename(target) === 'prometheus.yml' ? withoutDns : local;
      writeFiles(root, { [target]: adapt(texts[at]) });
    });

    const env = {
      ...Object.fromEntries(Object.entries<string>(environment).map(([k, v]) => [k, local(v)])),
      PATH: [bin, process.env.PATH].join(delimiter),
    };
    const options = (file: string) => ({ cwd: ROOT, env, program: [file] });

    /** As `docker compose exec`. */
    const exec = (file: string, ...args: string[]) => runCli(args.map(local), options(file));

    // That image's entry point is the program itself.
    const entry = image?.startsWith('prom/prometheus:') ? [program('prometheus')] : [];
    const [file, ...args] = [...entry, ...command.map(local)];

    return {
      ...{ name, root, addresses, exec },
      start: () => startCli(args, options(file)),
      isHealthy: async () => !healthcheck || (await exec(...healthcheck.test.slice(1))).code === 0,
    };
  }

  /** As `docker compose up --wait --scale NAME=COUNT NAME`, once what it depends on is up. */
  async function up(name: string, count = services[name].deploy?.replicas ?? 1) {
    while (of(name).length < count) {
      const replica = await create(name);
      replicas.push({ ...replica, running: replica.start() });
    }

    for (const { running, isHealthy } of of(name)) {
      if (!services[name].restart) expect(await running.ended).toMatchObject({ code: 0 });

      const check = async () => expect(await isHealthy(), running.output.stderr).toBe(true);
      await vi.waitFor(check, { interval: 1000, timeout: 90_000 });
    }
  }

  /** As `docker compose down`, which keeps the volumes. Gives the exit codes. */
  async function down(): Promise<number[]> {
    const codes = [];
    for (const { running } of replicas.splice(0).reverse()) codes.push((await running.stop()).code);
    return codes;
  }

  return { up, down, of, addressOf };
}
