import { randomBytes } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { SetupError } from '../../contracts/errors.js';
import { takeSecretKey } from '../../platform/secret-variable.js';
import { Keyring } from './keyring.js';

const KEY_BYTES = 32;
const HEX = /^[\da-f]{64}$/i;
const BASE64 = /^[\w+/-]{43}=?$/;
const MOST_KEYS = 16;

/** Of 32 random bytes about 30 differ, and fewer than this practically never. */
const LEAST_DISTINCT = 16;

const HOW = 'Make one with "openssl rand -hex 32".';

/** Notices what people make up: a repeated pattern, a count, or encoded words. */
function looksMadeUp(key: Buffer): boolean {
  const steps = key.map((byte, at) => byte - (key[at - 1] ?? 0));
  const isText = key.every((byte) => byte < 0x80);

  return isText || [key, steps].some((bytes) => new Set(bytes).size < LEAST_DISTINCT);
}

/** Its errors never quote the text, which may be a real key with a slip in it. */
function readKey(text: string, name: string): Buffer {
  const encoding = HEX.test(text) ? 'hex' : BASE64.test(text) && 'base64';
  if (!encoding) throw new SetupError(`${name} is not ${KEY_BYTES} bytes in hex or base64. ${HOW}`);

  const key = Buffer.from(text, encoding);
  if (looksMadeUp(key)) throw new SetupError(`${name} is not random. ${HOW}`);
  return key;
}

/** Reads keys with commas or white space between: those given, or else those of `SKILLMESH_SECRET_KEY`. */
export function keyringOf(given: string | undefined): Keyring | undefined {
  // Even if it is not used, it must leave the environment.
  const inEnvironment = takeSecretKey();
  const texts = (given ?? inEnvironment)?.split(/[\s,]+/).filter(Boolean);
  if (!texts) return undefined;

  if (texts.length > MOST_KEYS) throw new SetupError(`There can be ${MOST_KEYS} secret keys.`);
  const [first, ...others] = texts.map((text, at) =>
    readKey(text, texts.length === 1 ? 'The secret key' : `Secret key ${at + 1}`),
  );

  if (!first) throw new SetupError(`The secret key is empty. ${HOW}`);
  return new Keyring(first, ...others);
}

export const SECRET_KEY_FILE = 'secret.key';

/** Where `skillmesh dev` keeps its server's data, and their key. */
export const DEV_DATA_DIR = '.skillmesh';

/** Gives the key file in this folder. If there is none, it writes one that only its owner can read. */
export async function ensureSecretKeyIn(dir: string): Promise<string> {
  const file = join(dir, SECRET_KEY_FILE);
  const key = randomBytes(KEY_BYTES).toString('hex');

  await writeFile(file, `${key}\n`, { flag: 'wx', mode: 0o600 }).catch((error) => {
    if (error.code !== 'EEXIST') throw error;
  });
  return file;
}
