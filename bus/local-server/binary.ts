import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import envPaths from 'env-paths';
import { SetupError } from '../../contracts/errors.js';
import { install } from './install.js';
import { EXECUTABLE, type InstallOptions, VERSION } from './release.js';

const RELEASE_URL = `https://github.com/nats-io/nats-server/releases/download/${VERSION}`;

/**
 * The absolute path of a nats-server: `NATS_SERVER_BIN`, else the one on the PATH, else the pinned
 * release, which is put in the user's cache on first use.
 */
export async function natsServerBinary(options: InstallOptions = {}): Promise<string> {
  const named = process.env.NATS_SERVER_BIN;
  if (named) return checked(resolve(named));

  const { cache } = envPaths('skillmesh', { suffix: '' });
  const cached = join(cache, `nats-server-${VERSION}`, EXECUTABLE);
  const onPath = (process.env.PATH ?? '').split(delimiter).map((dir) => resolve(dir, EXECUTABLE));

  const found = [...onPath, cached].find(existsSync);
  if (found) return found;

  await install(cached, RELEASE_URL, options);
  return cached;
}

async function checked(path: string): Promise<string> {
  const version = await promisify(execFile)(path, ['--version'], { timeout: 30_000 }).then(
    ({ stdout }) => stdout,
    () => '',
  );
  if (version.startsWith('nats-server')) return path;

  const fault = existsSync(path) ? 'does not run as a nats-server' : 'does not exist';
  throw new SetupError(
    `NATS_SERVER_BIN names ${path}, which ${fault}. ` +
      'Set it to the nats-server program, or unset it to have one found or installed.',
  );
}
