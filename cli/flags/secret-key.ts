import type { Command } from 'commander';

export interface SecretKeyFlag {
  secretKeyFile?: string;
}

/** For a command that reads the stores. The key itself is never a flag. */
export const withSecretKeyFlag = (command: Command): Command =>
  command.option(
    '--secret-key-file <file>',
    'holds the keys that encrypt the stores (default: SKILLMESH_SECRET_KEY)',
  );

export async function secretKeyIn({ secretKeyFile }: SecretKeyFlag): Promise<string | undefined> {
  if (secretKeyFile === undefined) return undefined;

  const { readSecretFile } = await import('../../bus/connection/credentials.js');
  return readSecretFile('secret key', secretKeyFile);
}
