import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type {
  OAuthServerInfo,
  OAuthTokens,
  StoredOAuthClientInformation,
} from '@modelcontextprotocol/client';
import envPaths from 'env-paths';
import { canonicalJson, sha256 } from '../../../util/json.js';
import { causeOf } from '../../folders/text-file.js';

/** Waits for up to 20 s, which outlasts a renewal and the lock of a process that was killed. */
const LOCK_RETRIES = { retries: 200, minTimeout: 100, maxTimeout: 100 };

/** What a sign-in leaves: the tokens, and all that is needed to renew them. */
export interface Login extends Omit<OAuthServerInfo, 'resourceMetadata'> {
  client: StoredOAuthClientInformation;
  resource: string | undefined;
  /** The scopes that were asked for. A later sign-in asks for them again. */
  scope: string | undefined;
  tokens: OAuthTokens;
}

const loginsFolder = () =>
  process.env.SKILLMESH_LOGINS || join(envPaths('skillmesh', { suffix: '' }).data, 'logins');

/** One server's login on disk. It goes by name and URL, so a token is never sent to another URL. */
export class LoginFile {
  readonly path: string;

  constructor(server: string, url: URL) {
    this.path = join(loginsFolder(), `${sha256(canonicalJson([server, url.href]))}.json`);
  }

  /** Undefined if nobody has signed in. */
  async read(): Promise<Login | undefined> {
    try {
      return JSON.parse(await readFile(this.path, 'utf8'));
    } catch (error) {
      // A service's account may have no home that it can enter, and most servers need no sign-in.
      const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT' || !existsSync(this.path);
      if (isAbsent) return undefined;

      // The parser's message would quote a token.
      const cause = error instanceof SyntaxError ? 'it is not JSON' : causeOf(error);
      throw new Error(`${this.path}: ${cause}. Delete it, and sign in again.`);
    }
  }

  /**
   * Replaces the login with what `change` returns, or deletes it. Processes take turns, since a
   * provider may end a grant whose refresh token is used twice.
   */
  async update(change: () => Promise<Login | undefined>): Promise<Login | undefined> {
    const { lock } = await import('proper-lockfile');
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });

    // By default a lock that was taken over throws where nothing can catch it.
    const onCompromised = () => {};
    const unlock = await lock(this.path, { realpath: false, retries: LOCK_RETRIES, onCompromised });

    try {
      const login = await change();
      await (login ? this.#write(login) : rm(this.path, { force: true }));
      return login;
    } finally {
      await unlock().catch(() => {});
    }
  }

  /** Readers take no lock, so the file is replaced whole. */
  async #write(login: Login): Promise<void> {
    const draft = `${this.path}.new`;

    await writeFile(draft, JSON.stringify(login), { mode: 0o600, flush: true });
    await rename(draft, this.path);
  }
}
