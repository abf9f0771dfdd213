import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener } from 'node:http';
import { defineSkill } from 'skillmesh';
import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import { parse } from 'yaml';
import { WebClient } from '../../skills/lib/web-client.js';
import { startMesh, type TestMesh } from '../support/mesh.js';

// Every name resolves to 127.0.0.1 and every URL that could be dialled has the port of the server
// below, so even a broken guard reaches nothing else.
export const MAX_BYTES = 50_000;
export const CONFIG = {
  allow: 'site.test',
  max_bytes: `${MAX_BYTES}`,
  request_timeout_ms: '30000',
};

export let mesh: TestMesh;
export let port: number;
export let requests: string[];
export let lookups: string[];
export let hanging = 0;
const routes = new Map<string, RequestListener>();

const server = createServer((request, response) => {
  requests.push(request.url);
  routes.get(request.url)(request, response);
});

async function resolver(host: string) {
  lookups.push(host);
  if (host === 'unknown.test')
    throw Object.assign(new Error('no such name'), { code: 'ENOTFOUND' });
  return [{ address: '127.0.0.1', family: 4 }];
}

export function route(handler: RequestListener, host = 'site.test', path = `/${routes.size}`) {
  routes.set(path, handler);
  return `http://${host}:${port}${path}`;
}
export const serve = (body, headers = {}, status = 200, host = undefined) =>
  route((_, response) => response.writeHead(status, headers).end(body), host);
export const redirect = (location: string) => serve('', { location }, 302);
export const page = (html: string) => serve(html, { 'content-type': 'text/html' });
export const hang = () =>
  route((_, response) => {
    hanging++;
    response.on('close', () => hanging--).write('a start');
  });

const manifest = (name: string) => parse(readFileSync(`skills/${name}/skill.yaml`, 'utf8'));

export function variant(folder: string, { default: execute, dryRun, teardown }, name, config = {}) {
  const setup = () => ({ web: new WebClient({ ...CONFIG, ...config }, resolver) });
  return defineSkill({ ...manifest(folder), name, execute, dryRun, setup, teardown });
}

/** Serves the site, and a mesh with these skills, for the tests of one file. */
export function withSite(skills: ReturnType<typeof variant>[]) {
  beforeAll(async () => {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    port = server.address().port;
    mesh = await startMesh({ skills });
  });

  beforeEach(() => {
    requests = [];
    lookups = [];
  });

  afterAll(async () => {
    await mesh?.close();
    server.closeAllConnections();
    server.close();
  });
}

export async function expectExamplesToHoldOffline(name: string) {
  for (const { input, output = {}, error, dry_run } of manifest(name).examples) {
    const answer = await mesh.invoke(name, input, { dry_run });
    expect(answer).toMatchObject(error ? { error: { code: error } } : { data: output });
  }
  expect(lookups).toEqual([]);
}
