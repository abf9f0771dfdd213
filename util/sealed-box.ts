import { createPublicKey, generateKeyPairSync, type KeyObject } from 'node:crypto';

// A sealed text is a compact JWE, which libraries in most languages can open. jose loads on first use.
const ALGORITHMS = { alg: 'ECDH-ES', enc: 'A256GCM' };

export interface KeyPair {
  /** The 32 bytes of an X25519 key, in base64url. */
  publicKey: string;
  privateKey: KeyObject;
}

export function newKeyPair(): KeyPair {
  const { publicKey, privateKey } = generateKeyPairSync('x25519');
  return { publicKey: publicKey.export({ format: 'jwk' }).x as string, privateKey };
}

/** Encrypts a text so that only the holder of the private key can read it. Rejects for a bad key. */
export async function seal(text: string, publicKey: string): Promise<string> {
  const { CompactEncrypt } = await import('jose');
  const key = createPublicKey({ format: 'jwk', key: { kty: 'OKP', crv: 'X25519', x: publicKey } });

  return new CompactEncrypt(Buffer.from(text)).setProtectedHeader(ALGORITHMS).encrypt(key);
}

/** Rejects if the text was sealed to another key, or has been changed. */
export async function unseal(sealed: string, privateKey: KeyObject): Promise<string> {
  const { compactDecrypt } = await import('jose');
  const { plaintext } = await compactDecrypt(sealed, privateKey, {
    keyManagementAlgorithms: [ALGORITHMS.alg],
    contentEncryptionAlgorithms: [ALGORITHMS.enc],
  });
  return Buffer.from(plaintext).toString();
}
