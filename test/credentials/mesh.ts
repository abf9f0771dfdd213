import { randomBytes } from 'node:crypto';
import { SkillError } from 'skillmesh';
import { expect } from 'vitest';
import { runCli } from '../support/cli.js';
import { tempFolder } from '../support/folders.js';
import { startService } from '../support/http.js';
import { codeOf } from '../support/skills.js';
import { stage } from '../support/stage.js';
import type { Json } from '../support/wire.js';

export const CONNECT = { url: 'https://mesh.example', gateway: 'gateway', agents: ['web'] };
export const API_KEY = { kind: 'api_key', owners: ['default'] };

interface Options {
  /** The sections of mesh.yaml. */
  config: Json;
  /** Fields of HTTP skills, by name. Each calls the service, with the credential `crm`, unless it says otherwise. */
  skills?: Record<string, Json>;
  code?: Json[];
  /** Whose account a token opens at the service. By default, a key `key-of-NAME` opens NAME's. */
  accountOf?(token: string): Promise<string | undefined> | string | undefined;
  routers?: number;
  /** Fills `overheard` with every message. A request that no router hears then waits for its timeout. */
  wiretap?: boolean;
}

/** Routers with a secret key, a real runner, and a service that tells each token's account. */
export async function credentialMesh(options: Options) {
  const { skills = { whoami: {} }, routers: count = 1 } = options;
  const { accountOf = (token) => /^key-of-(\w+)/.exec(token)?.[1] } = options;
  const mesh = await stage();
  const wire = await mesh.wire();

  const overheard: string[] = [];
  if (options.wiretap)
    wire.nats.subscribe('>', { callback: (_, it) => void overheard.push(it.string()) });

  const service = await startService(async ({ url, headers }) => {
    if (url === '/broken') return { status: 500, body: {} };
    if (url === '/open') return { body: { account: 'nobody' } };

    const account = await accountOf(headers.authorization?.replace('Bearer ', '') ?? '');
    return account && url !== '/locked' ? { body: { account } } : { status: 401, body: {} };
  });

  const secretKey = randomBytes(32).toString('hex');
  const router = () => mesh.router({ secretKey });
  const routers = await Promise.all(Array.from({ length: count }, router));

  const folders = Object.entries(skills).map(([name, { path = '/', ...fields }]) => {
    const http = fields.workflow ? {} : { endpoint: service.url + path, credential: 'crm' };
    const manifest = { name, description: `The ${name} skill.`, ...http, ...fields };
    return [`${name}/skill.json`, JSON.stringify(manifest)];
  });
  await mesh.runner({ dirs: [tempFolder(Object.fromEntries(folders))], skills: options.code });

  expect(mesh.lines.filter(({ level }) => Number(level) >= 50)).toEqual([]);

  const [web, gateway] = await Promise.all([mesh.client('web'), mesh.client('gateway')]);
  const apply = async (config: Json) =>
    expect(await wire.request('skill.admin.apply', config)).toMatchObject({ ok: true });
  await apply(options.config);

  // Requests go to any router, so many good answers in a row show that each has caught up.
  const all = (request: () => Promise<Json>) => Promise.all(Array.from({ length: 20 }, request));
  for (const request of count > 1 ? [() => gateway.credentials.pages.address()] : [])
    await expect
      .poll(async () => new Set((await all(request)).map(codeOf)))
      .toEqual(new Set(['ok']));

  return {
    ...mesh,
    ...{ secretKey, router, routers, service, overheard, web, gateway, apply },
    request: wire.request,
    alice: web.onBehalfOf({ id: 'alice' }),
    bob: web.onBehalfOf({ id: 'bob' }),
    cli: (args: string, input?: string) =>
      runCli(['credential', ...args.split(' '), '--server', mesh.server], { input: input ?? '' }),
  };
}

export type CredentialMesh = Awaited<ReturnType<typeof credentialMesh>>;

/** The account that a call reached, or the code of its error. */
export const accountIn = (answer: Json): string =>
  answer.ok ? answer.data.account : codeOf(answer);

export const linkIn = (answer: Json): string => answer.error.details.url.split('/').at(-1);

/** Calls `whoami` or the `callee`, and passes its error on. */
export async function relay({ callee = 'whoami' }: Json, ctx: Json) {
  const { ok, data, error } = await ctx.invoke(callee, {});
  if (ok) return data;
  throw new SkillError(error.code, error.message, error);
}
