import { type KeyPair, newKeyPair, unseal } from '../../util/sealed-box.js';

/** Made on first use. It is never stored, so no token can be opened once this process has ended. */
let keyPair: KeyPair | undefined;

/** The key to which routers seal users' tokens for this process. */
export function publicKey(): string {
  keyPair ??= newKeyPair();
  return keyPair.publicKey;
}

/** Undefined if it was sealed to another key, or has been altered. */
export async function openToken(sealed: string): Promise<string | undefined> {
  return keyPair && unseal(sealed, keyPair.privateKey).catch(() => undefined);
}
