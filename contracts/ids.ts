import { randomBytes } from 'node:crypto';
import { ulid } from 'ulid';

const POOL_BYTES = 16 * 1024;

// Asking the system for each random byte makes a ULID some seventy times slower.
let pool = Buffer.alloc(0);
let used = 0;

function take(bytes: number): number {
  if (used + bytes > pool.length) {
    pool = randomBytes(POOL_BYTES);
    used = 0;
  }
  used += bytes;
  return used - bytes;
}

function randomFraction(): number {
  const at = take(1);
  return (pool[at] ?? 0) / 256;
}

/** An id that sorts by time. */
export const newId = (): string => ulid(undefined, randomFraction);

/** 32 unguessable hex digits, which is also the form of a W3C trace id. */
export function randomHex(): string {
  const at = take(16);
  return pool.toString('hex', at, at + 16);
}
