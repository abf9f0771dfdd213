import { pino } from 'pino';
import { connect, type RunnerOptions, startRouter, startRunner } from 'skillmesh';
import { type NatsOptions, startNats } from './nats.js';

/** A logger whose lines a test can read. */
export function captureLog() {
  const lines: Record<string, unknown>[] = [];
  const log = pino({ level: 'debug' }, { write: (line) => lines.push(JSON.parse(line)) });

  return { log, lines, logged: (msg: string) => lines.filter((line) => line.msg === msg) };
}

/** A real server, with a router, a runner and a client in this process. */
export async function startMesh(
  runnerOptions: RunnerOptions = {},
  natsOptions?: NatsOptions,
  secretKey?: string,
) {
  const nats = await startNats(natsOptions);
  const { log, lines, logged } = captureLog();
  const server = nats.url;

  const router = await startRouter({ server, log, metricsPort: 0, secretKey });
  const runner = await startRunner({ server, log, metricsPort: 0, ...runnerOptions });
  const client = await connect({ server, agent: 'tester' });

  async function close() {
    await client.close();
    await runner.close();
    await router.close();
    await nats.close();
  }

  return { nats, server, router, runner, client, invoke: client.invoke, log, lines, logged, close };
}

export type TestMesh = Awaited<ReturnType<typeof startMesh>>;
