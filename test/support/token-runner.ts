import { randomUUID } from 'node:crypto';
import { CompactEncrypt, importJWK } from 'jose';
import type { RunnerOptions } from 'skillmesh';
import { stage } from './stage.js';
import type { Json } from './wire.js';

/** Seals a token as docs/protocol.md says, with none of the product's code. */
export async function sealed(token: string, x: string): Promise<string> {
  const key = await importJWK({ kty: 'OKP', crv: 'X25519', x }, 'ECDH-ES');
  const header = { alg: 'ECDH-ES', enc: 'A256GCM' };

  return new CompactEncrypt(Buffer.from(token)).setProtectedHeader(header).encrypt(key);
}

/** A real runner, to which the test sends requests with tokens as a router would. */
export async function tokenRunner(options: RunnerOptions) {
  const on = await stage();
  const wire = await on.wire();
  const announcements = await wire.listen('skill.announce.*');
  const waiting = new Map<string, (result: Json) => void>();
  const results = await wire.listen('skill.result.default.test', ({ body }) => {
    if ('ok' in body) waiting.get(body.id)?.(body);
  });
  await on.router();
  const runner = await on.runner(options);

  const keyOf = () => announcements.findLast(({ body }) => body.public_key)?.body.public_key;

  async function run(skill: string, token: string | undefined, input: Json = {}, more: Json = {}) {
    const id = randomUUID();
    const credential = token === undefined ? undefined : await sealed(token, keyOf());
    const call = { call_id: id, trace_id: id, version: '0.1.0', timeout_ms: 100_000, attempt: 1 };
    const request = { id, ...call, skill, input, credential, ...more };

    return new Promise<Json>((resolve) => {
      waiting.set(id, resolve);
      wire.publish(`skill.run.default.${runner.id}`, request, 'skill.result.default.test');
    });
  }

  return { ...on, runner, announcements, results, run };
}
