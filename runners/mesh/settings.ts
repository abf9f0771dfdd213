import { SetupError } from '../../contracts/errors.js';
import { checkManifest } from '../../contracts/manifest/check.js';
import type { ManifestSource } from '../../contracts/manifest/manifest.js';
import { isSkillName } from '../../contracts/names.js';
import { httpBaseUrl, isProtected, withoutEndSlash } from '../../util/urls.js';
import { TOKEN_VARIABLE, type TokenOptions, type TokenSource, tokenSource } from './token.js';

const LONGEST_PREFIX = 64;

export interface MeshOptions extends TokenOptions {
  /** The URL of another mesh's gateway, whose skills are offered under `prefix`. */
  mesh?: string;
  prefix?: string;
  /** The team that owns those skills here. Default: `default`. */
  meshOwner?: string;
  /** The other teams that may call them, or `*`. It needs `meshRateLimit`. */
  meshAllow?: readonly string[];
  /** The most calls a second to each of them. */
  meshRateLimit?: number;
}

export interface Settings {
  /** With no slash at its end. */
  url: string;
  prefix: string;
  token: TokenSource;
  /** Who may call the imported skills. The other mesh has no say in it. */
  access: Pick<ManifestSource, 'owner' | 'allow' | 'rate_limit'>;
}

/** No message quotes the URL, since one that is refused may hold a secret. */
function readUrl(text: string): string {
  const url = httpBaseUrl(text);

  if (!url) {
    throw new SetupError(
      `--mesh needs a gateway's URL, such as https://mesh.example.com, with no login or query. A token goes in ${TOKEN_VARIABLE}.`,
    );
  }
  if (!isProtected(url)) throw new SetupError('--mesh needs https, or http on loopback.');
  return withoutEndSlash(url.href);
}

function readAccess({ meshOwner, meshAllow, meshRateLimit }: MeshOptions): Settings['access'] {
  if (meshAllow?.length && meshRateLimit === undefined) {
    throw new SetupError(
      '--mesh-allow needs --mesh-rate-limit, as any shared skill needs a limit.',
    );
  }

  const access = {
    ...(meshOwner !== undefined && { owner: meshOwner }),
    ...(meshAllow?.length && { allow: [...meshAllow] }),
    ...(meshRateLimit !== undefined && { rate_limit: { per_second: meshRateLimit } }),
  };
  const sample = checkManifest({ name: 'sample', description: 'A sample.', ...access });
  if (!sample.ok) throw new SetupError(`For the skills of --mesh, ${sample.error.message}`);
  return access;
}

/** Throws a `SetupError` for a mistake. */
export function readSettings(options: MeshOptions): Settings {
  const { mesh, prefix } = options;

  if (!mesh || !prefix) throw new SetupError('To import a mesh, give both --mesh and --prefix.');
  // With a dot, the mesh under `acme` could take the names of the mesh under `acme.eu`.
  if (!isSkillName(prefix) || prefix.includes('.') || prefix.length > LONGEST_PREFIX) {
    throw new SetupError(
      `--prefix needs a name such as acme: up to ${LONGEST_PREFIX} letters, digits, _ and -, starting with a letter.`,
    );
  }
  return { url: readUrl(mesh), prefix, token: tokenSource(options), access: readAccess(options) };
}
