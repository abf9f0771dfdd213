import { expect, test } from 'vitest';
import { readMeshConfig } from '../../dist/contracts/mesh-config.js';
import { API_KEY, CONNECT } from './mesh.js';

const OAUTH = { kind: 'oauth', owners: ['crm'], client_id: 'id', issuer: 'https://id.example' };
const SHARED = { ...OAUTH, kind: 'client_credentials' };

test.each([
  [{ kind: 'api_key' }, 'owners'],
  [{ ...API_KEY, token_url: 'https://id.example' }, 'token_url: an api_key has no use'],
  [{ ...OAUTH, client_secret: 'hush' }, 'client_secret'],
  [{ ...OAUTH, params: { client_secret: 'hush' } }, 'params.client_secret'],
  [{ ...OAUTH, params: { redirect_uri: 'https://other.example' } }, 'params.redirect_uri'],
  [{ ...OAUTH, client_id: undefined }, 'client_id: missing'],
  [{ ...OAUTH, issuer: undefined }, 'token_url: missing'],
  [{ ...OAUTH, issuer: undefined, token_url: OAUTH.issuer }, 'authorization_url: missing'],
  [{ ...OAUTH, issuer: 'http://id.example' }, 'issuer: expected an https URL'],
  [{ ...OAUTH, token_url: 'http://127.0.0.1.example' }, 'token_url: expected an https URL'],
  [{ ...OAUTH, authorization_url: 'javascript:alert(1)' }, 'authorization_url: expected'],
  [{ ...OAUTH, revocation_url: 'https://me:hush@id.example' }, 'no user name or password'],
  [{ ...OAUTH, scopes: ['read write'] }, 'one scope'],
  [{ ...OAUTH, resource: 'crm' }, 'resource: expected an absolute URI'],
  [{ ...SHARED, client_auth: 'none' }, 'need a client secret'],
])('mesh.yaml cannot hold the credential %j', (crm, fault) => {
  const { error } = readMeshConfig({ connect: CONNECT, credentials: { crm } });

  expect(error.message).toContain(fault);
  expect(error.message).not.toContain('hush');
});

test('OAuth needs a gateway with a safe address, and the other kinds need none', () => {
  const faultOf = (config: object) => readMeshConfig(config).error?.message;

  expect(faultOf({ credentials: { a: API_KEY, b: SHARED } })).toBeUndefined();
  expect(faultOf({ credentials: { a: OAUTH }, connect: CONNECT })).toBeUndefined();
  expect(faultOf({ credentials: { a: OAUTH } })).toContain('connect: missing');
  expect(faultOf({ connect: { ...CONNECT, url: 'http://mesh.example' } })).toContain('connect.url');
});
