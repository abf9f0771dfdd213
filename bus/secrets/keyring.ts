import {
  createCipheriv,
  createDecipheriv,
  createHmac,
  createSecretKey,
  type KeyObject,
  randomBytes,
} from 'node:crypto';

// A sealed value is: MARK, the key's id, a salt, a nonce, the ciphertext, and GCM's tag.
/** No JSON text starts with this byte, so a sealed value can be told from one in the clear. */
const MARK = 1;
const ID_BYTES = 6;
const SALT_BYTES = 12;
const NONCE_BYTES = 12;
const TAG_BYTES = 16;

const SALT_AT = 1 + ID_BYTES;
const NONCE_AT = SALT_AT + SALT_BYTES;
const TEXT_AT = NONCE_AT + NONCE_BYTES;

const CIPHER = 'aes-256-gcm';
const GCM = { authTagLength: TAG_BYTES };

const derive = (key: KeyObject, purpose: string, salt: Uint8Array = Buffer.alloc(0)) =>
  createHmac('sha256', key).update(purpose).update(salt).digest();

/** An id names a key in stores and messages, and tells nothing of it. */
const idOf = (key: KeyObject) => derive(key, 'skillmesh key id').toString('hex', 0, ID_BYTES);

/**
 * One AES-GCM key is safe for about 2^32 random nonces, which a busy mesh uses up in weeks. So each
 * value is encrypted with a key of its own, derived from the secret key and the value's salt.
 */
const keyAndNonce = (key: KeyObject, head: Buffer) =>
  [
    derive(key, 'skillmesh value', head.subarray(SALT_AT, NONCE_AT)),
    head.subarray(NONCE_AT, TEXT_AT),
  ] as const;

/** The id of the key that a value was sealed with. Undefined for a value in the clear. */
export const keyIdIn = (body: Buffer): string | undefined =>
  body[0] === MARK ? body.toString('hex', 1, SALT_AT) : undefined;

/** The mesh's secret keys. The first encrypts, and all decrypt. */
export class Keyring {
  readonly firstId: string;
  readonly #first: KeyObject;
  readonly #byId: Map<string, KeyObject>;

  constructor(first: Buffer, ...others: Buffer[]) {
    const keys = [first, ...others].map((bytes) => createSecretKey(bytes));

    this.#first = createSecretKey(first);
    this.firstId = idOf(this.#first);
    this.#byId = new Map(keys.map((key) => [idOf(key), key]));
  }

  has(id: string): boolean {
    return this.#byId.has(id);
  }

  /** The result opens only with the same `place`, so it cannot be copied to another user's entry. */
  seal(value: string | Buffer, place: string): Buffer {
    const head = randomBytes(TEXT_AT);
    head[0] = MARK;
    head.write(this.firstId, 1, 'hex');

    const cipher = createCipheriv(CIPHER, ...keyAndNonce(this.#first, head), GCM);
    cipher.setAAD(Buffer.from(place));
    return Buffer.concat([head, cipher.update(value), cipher.final(), cipher.getAuthTag()]);
  }

  /** Undefined if its key is not here, or if the value was changed or is from another place. */
  open(sealed: Buffer, place: string): Buffer | undefined {
    const key = this.#byId.get(keyIdIn(sealed) ?? '');
    if (!key) return undefined;

    try {
      const decipher = createDecipheriv(CIPHER, ...keyAndNonce(key, sealed), GCM);
      decipher.setAAD(Buffer.from(place)).setAuthTag(sealed.subarray(-TAG_BYTES));

      const value = decipher.update(sealed.subarray(TEXT_AT, -TAG_BYTES));
      decipher.final();
      return value;
    } catch {
      return undefined;
    }
  }
}
