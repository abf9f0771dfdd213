import { constants, gunzipSync, gzipSync } from 'node:zlib';
import type { Bus } from '../connection/connection.js';
import { keyIdIn } from '../secrets/keyring.js';
import { type StoreName, specOf } from '../storage/table.js';

/** More than a write's headers take. */
const HEADER_BYTES = 1024;
/** The first byte of gzip's format, with which no JSON text starts. */
const GZIP = 0x1f;

/** An entry is there, and this router cannot decrypt it. It must never be taken for a missing one. */
class Unreadable extends Error {
  constructor(
    readonly store: StoreName,
    cause: string,
  ) {
    super(`An entry of ${store} ${cause}.`);
  }
}

/** Turns the text of an entry into the bytes that are stored, and back. There is one for each connection. */
export class Sealing {
  onUnreadable: ((error: Unreadable) => void) | undefined;

  constructor(private readonly bus: Pick<Bus, 'keyring' | 'maxPayload'>) {}

  /** `subject` names the entry's store and key, and a sealed entry opens under no other. */
  toBody(store: StoreName, subject: string, text: string): Buffer {
    const { keyring, maxPayload } = this.bus;
    if (!keyring || !specOf(store).isSealed) return Buffer.from(text);

    const sealed = keyring.seal(text, subject);
    if (sealed.length <= maxPayload - HEADER_BYTES) return sealed;

    // Sealing adds a few bytes, and what fits a message in the clear must still fit. Any text shrinks by more.
    return keyring.seal(gzipSync(text, { strategy: constants.Z_HUFFMAN_ONLY }), subject);
  }

  /** It also reads entries that were stored before the mesh had a key. Throws `Unreadable`. */
  toText(store: StoreName, subject: string, bytes: Uint8Array): string {
    const { keyring } = this.bus;
    const body = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    const id = keyIdIn(body);
    if (id === undefined) return body.toString();

    const opened = keyring?.open(body, subject);
    if (opened) return (opened[0] === GZIP ? gunzipSync(opened) : opened).toString();

    const cause = keyring?.has(id)
      ? 'was changed, or copied from another entry'
      : `is encrypted with the secret key ${id}, which this router lacks`;
    const error = new Unreadable(store, cause);

    this.onUnreadable?.(error);
    throw error;
  }
}

const all = new WeakMap<Bus, Sealing>();

export function sealingOf(bus: Bus): Sealing {
  if (!all.has(bus)) all.set(bus, new Sealing(bus));
  return all.get(bus) as Sealing;
}
