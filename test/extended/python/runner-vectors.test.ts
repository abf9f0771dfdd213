// python/tests/runner/test_vectors.py holds the Python runner to the same cases.
import { readFileSync } from 'node:fs';
import { afterEach, expect, test, vi } from 'vitest';
import {
  maskBound,
  notingBound,
  privateFields,
} from '../../../dist/runners/config/bound-values.js';
import { resolveConfig, variableValues } from '../../../dist/runners/config/config.js';
import { maskedError, maskForAll, maskingFor } from '../../../dist/runners/config/masking.js';
import { maskOf } from '../../../dist/runners/config/secrets.js';
import { captureLog } from '../../support/mesh.js';
import { inRepository } from '../../support/repository.js';
import type { Json } from '../../support/wire.js';

const vectors: Record<string, Json[]> = JSON.parse(
  readFileSync(inRepository('test/vectors/runner-secrets.json'), 'utf8'),
);

afterEach(() => void vi.unstubAllEnvs());

test.each(vectors.config)('config: $name', ({ environment, config, filled, fault, secrets }) => {
  for (const [name, value] of Object.entries<string>(environment)) vi.stubEnv(name, value);

  if (fault) expect(() => resolveConfig(config)).toThrow(fault);
  else expect(resolveConfig(config)).toEqual(filled);
  expect(new Set(variableValues(config))).toEqual(new Set(secrets));
});

test.each(vectors.secrets)('the secret $secret', ({ secret, text, masked }) => {
  expect(maskOf([secret])(text)).toBe(masked);
});

test.each(vectors.errors)('an error with $secret', ({ secret, error, masked }) => {
  vi.stubEnv('KEY', secret);
  maskingFor({ config: { key: `\${KEY}` } } as Json, captureLog().log);

  expect(maskedError(error, maskForAll())).toEqual(masked);
});

test.each(vectors.private_fields)('the private fields $fields', (manifest) => {
  expect(privateFields(manifest)).toEqual(manifest.fields);
});

test.each(vectors.bound)('the bound value $value', async ({ value, text, masked }) => {
  const host = notingBound({ run: async () => ({ ok: true }) } as Json, ['field']);
  await host.run({ request: { input: { field: value } } } as Json);

  expect(maskBound(text)).toBe(masked);
});
