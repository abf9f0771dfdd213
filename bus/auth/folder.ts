import { existsSync } from 'node:fs';
import { mkdir, readdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { nkeys } from '@nats-io/transport-node';
import { SetupError } from '../../contracts/errors.js';
import { ROLES, type Role } from '../../contracts/names.js';
import { ensureSecretKeyIn, SECRET_KEY_FILE } from '../secrets/secret-key.js';
import { FIRST_OPERATOR, type Identity, rightsOf } from './rights.js';
import { newConfig, withSafeSettings } from './server-config.js';

/** The folder's only state is a public key for each identity, so seeds can be moved elsewhere. */
const PUBLIC_KEY_FILE = new RegExp(`^(${ROLES.join('|')})\\.([\\w-]+)\\.pub$`);
const PUBLIC_KEY = /^U[A-Z2-7]{55}$/;

const FIRST: Identity[] = [
  { role: 'router', name: 'main' },
  { role: 'operator', name: FIRST_OPERATOR },
];

const fileOf = (dir: string, { role, name }: Identity, kind: 'nk' | 'pub') =>
  join(dir, `${role}.${name}.${kind}`);

export const serverConfigIn = (dir: string) => join(dir, 'nats-server.conf');

async function identitiesIn(dir: string): Promise<(Identity & { nkey: string })[]> {
  const found = [];

  for (const file of (await readdir(dir)).sort()) {
    const [, role, name] = PUBLIC_KEY_FILE.exec(file) ?? [];
    if (!name) continue;

    const nkey = (await readFile(join(dir, file), 'utf8')).trim();
    if (!PUBLIC_KEY.test(nkey))
      throw new SetupError(`${join(dir, file)} holds no public user key.`);
    found.push({ role: role as Role, name, nkey });
  }
  return found;
}

async function writeUsers(dir: string): Promise<void> {
  const everyone = await identitiesIn(dir);
  // A server with no users at all would let anyone in.
  if (everyone.length === 0)
    throw new SetupError('No identity is left, so users.conf was not changed. Add one.');

  const users = everyone.map((identity) => {
    const user = { nkey: identity.nkey, permissions: rightsOf(identity, everyone) };
    return `# ${identity.role} ${identity.name}\n${JSON.stringify(user, null, 2)}\n`;
  });

  const file = join(dir, 'users.conf');
  const draft = `${file}.${process.pid}`;
  const heading = '# "skillmesh auth" writes this file anew from the .pub files. Do not edit it.';

  await writeFile(draft, `${heading}\nauthorization { users: [\n\n${users.join('\n')}\n] }\n`);
  await rename(draft, file);
}

async function createKeys(dir: string, identity: Identity): Promise<string> {
  const pair = nkeys.createUser();
  const seedFile = fileOf(dir, identity, 'nk');

  await writeFile(seedFile, `${Buffer.from(pair.getSeed())}\n`, { flag: 'wx', mode: 0o600 });
  await writeFile(fileOf(dir, identity, 'pub'), `${pair.getPublicKey()}\n`, { flag: 'wx' });
  return seedFile;
}

function requireInit(dir: string): void {
  if (!existsSync(serverConfigIn(dir)))
    throw new SetupError(`${dir} is not set up. Run "skillmesh auth init".`);
}

/** Returns the seed files that it made. Run again, it keeps every key and only renews the rights. */
export async function initAuth(dir: string): Promise<string[]> {
  const seedFiles: string[] = [];
  await mkdir(dir, { recursive: true });

  if (!existsSync(serverConfigIn(dir))) {
    for (const identity of FIRST.filter((it) => !existsSync(fileOf(dir, it, 'pub')))) {
      seedFiles.push(await createKeys(dir, identity));
    }

    await writeFile(join(dir, '.gitignore'), `*.nk\n${SECRET_KEY_FILE}\ndata/\n`, { flag: 'a' });
    // Only now, since a key that has been moved to the routers must not get a different one in its place.
    await ensureSecretKeyIn(dir);
    await writeFile(serverConfigIn(dir), newConfig(resolve(dir, 'data')));
  }

  await writeUsers(dir);
  return seedFiles;
}

/** Gives the folder's configuration the safe settings that it lacks. True if it lacked any. */
export async function addSafeSettings(dir: string): Promise<boolean> {
  const config = await readFile(serverConfigIn(dir), 'utf8');
  const safe = withSafeSettings(config);

  if (safe !== config) await writeFile(serverConfigIn(dir), safe);
  return safe !== config;
}

/** Returns the seed file, which only its owner can read. */
export async function addIdentity(dir: string, identity: Identity): Promise<string> {
  requireInit(dir);
  if (existsSync(fileOf(dir, identity, 'pub'))) {
    throw new SetupError(
      `The ${identity.role} ${identity.name} exists. For a new key, remove it first.`,
    );
  }

  const seedFile = await createKeys(dir, identity);
  await writeUsers(dir);
  return seedFile;
}

export async function removeIdentity(dir: string, identity: Identity): Promise<void> {
  requireInit(dir);
  if (!existsSync(fileOf(dir, identity, 'pub')))
    throw new SetupError(`There is no ${identity.role} ${identity.name}.`);

  if ((await identitiesIn(dir)).length === 1) throw new SetupError('The last identity must stay.');

  for (const kind of ['pub', 'nk'] as const) await rm(fileOf(dir, identity, kind), { force: true });
  await writeUsers(dir);
}
