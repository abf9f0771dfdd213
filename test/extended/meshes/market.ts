import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import type { AddressInfo } from 'node:net';
import { connect, type RunnerOptions, startRouter, startRunner } from 'skillmesh';
import { afterAll, expect, vi } from 'vitest';
import { collectEvents } from '../../support/events.js';
import { startGateway } from '../../support/gateway.js';
import { captureLog } from '../../support/mesh.js';
import { startNats } from '../../support/nats.js';
import { type Json, openWire } from '../../support/wire.js';

const parts: { close(): unknown }[] = [];
afterAll(async () => {
  for (const part of parts.reverse()) await part.close();
});

export async function keep<Part extends { close(): unknown }>(starting: Promise<Part>) {
  const part = await starting;
  parts.push(part);
  return part;
}

/** A server and a router that last as long as the test file, and the agent `ann`. */
export async function openMesh(secretKey?: string) {
  const { url: server } = await keep(startNats());
  const logs = captureLog();
  await keep(startRouter({ server, log: logs.log, secretKey }));

  const client = (agent: string) => keep(connect({ server, agent }));
  const [ann, wire, events] = await Promise.all([
    client('ann'),
    keep(openWire(server)),
    keep(collectEvents(server)),
  ]);

  const listed = async (): Promise<Json[]> =>
    (await wire.request('skill.admin.list', {})).data.skills;

  /** The skills that have a runner. */
  const offered = async () =>
    (await listed()).filter((it) => it.runners > 0).map((it) => `${it.name}@${it.version}`);

  /** For one that imports, it also waits for the first look, which may outlast a runner's start. */
  async function runner(options: RunnerOptions) {
    const log = logs.log.child({ started: randomUUID() });
    const started = await keep(startRunner({ server, log, ...options }));
    const hasLooked = () =>
      logs.lines.some((it) => it.started === log.bindings().started && it.mesh);

    if (options.mesh) await vi.waitUntil(hasLooked, { timeout: 40_000 });
    return started;
  }

  return {
    ...{ server, ...logs, client, ann, events, listed, offered, runner, request: wire.request },
    gateway: (flags: string[] = [], env = {}) =>
      startGateway(['--server', server, '--agent', 'partner', ...flags], { env }),

    call: (name: string, input: Json = {}, options: Json = {}): Promise<Json> =>
      ann.invoke(name, input, options),
    job: async (op: 'get' | 'wait' | 'cancel', id: string): Promise<Json> =>
      ((await ann.job(op, id)) as Json).data,

    pending: async (): Promise<Json[]> =>
      (await wire.request('skill.approval.kim', { op: 'list' })).data.approvals,

    async decide(op: 'approve' | 'deny', approval_id: string) {
      const decided = await wire.request('skill.approval.kim', { op, approval_id });
      expect(decided.error).toBeUndefined();
    },
  };
}

/** What becomes of a call: its answer is lost in one of three ways, or it gets this status unseen. */
type Fault = 'reset' | 'bad gateway' | 'silence' | number;

/** A reverse proxy in front of a gateway, which serves it under `/acme`. */
export async function startProxy(target: string) {
  const proxy = { target, faults: [] as Fault[], lasting: undefined as Fault | undefined };

  const server = createServer((request, response) => {
    const { method, headers, url = '' } = request;
    const fault = method === 'POST' ? (proxy.faults.shift() ?? proxy.lasting) : undefined;
    if (typeof fault === 'number') return response.writeHead(fault).end('<h1>No</h1>');

    const onward = httpRequest(proxy.target + url.replace('/acme', ''), { method, headers });
    request.pipe(onward).on('error', () => response.destroy());

    onward.on('response', (answer) => {
      if (fault) answer.resume();
      else answer.pipe(response.writeHead(answer.statusCode as number, answer.headers));

      if (fault === 'reset') response.destroy();
      if (fault === 'bad gateway') response.writeHead(502).end('<h1>Bad Gateway</h1>');
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/acme`;
  return Object.assign(proxy, { url, close: () => server.close().closeAllConnections() });
}
