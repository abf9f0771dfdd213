import { ensureSecretKeyIn } from '../../bus/secrets/secret-key.js';
import { takeSecretKey } from '../../platform/secret-variable.js';
import { type SecretKeyFlag, secretKeyIn } from '../flags/secret-key.js';

/**
 * The key that is given, or else one that `dev` keeps with its own server's data. It makes none for
 * a server that is not its own, whose other routers would then be locked out.
 */
export async function devSecretKey(flags: SecretKeyFlag, dataDir: string | undefined) {
  const given = (await secretKeyIn(flags)) ?? takeSecretKey();
  if (given !== undefined || !dataDir) return given;

  return secretKeyIn({ secretKeyFile: await ensureSecretKeyIn(dataDir) });
}
