// The program of a child process that hosts a JavaScript or TypeScript skill, or a file of many.

import { Socket } from 'node:net';
import { Worker } from 'node:worker_threads';
import type { Answer, Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import type { RunRequest } from '../../contracts/messages/runner.js';
import { versionKey } from '../../contracts/names.js';
import { jsonFlaw } from '../../util/json.js';
import { parseJson, toJson } from '../../util/json-text.js';
import type { Nest } from '../calls/nested.js';
import { type Link, TimedRun } from '../calls/timed-run.js';
import { codeRunner } from '../code/code-host.js';
import { type CodeFile, loadCode } from '../code/load-code.js';
import { cpuProfile } from '../telemetry/cpu-profile.js';
import { relayLogger } from '../telemetry/log-relay.js';
import { eachLine } from './lines.js';
import { trackLoadedFiles } from './loaded-files.js';
import {
  CHANNEL_FD,
  type FromChild,
  type Open,
  PULSE_MS,
  type Start,
  type ToChild,
} from './messages.js';

// Kills this process if the runner dies and has no watchdog. It runs in a thread, so it works even
// while the skill is in an endless loop.
const WATCHDOG = `setInterval(() => process.ppid === ${process.ppid} || process.kill(0, 'SIGKILL'), 500)`;
new Worker(WATCHDOG, { eval: true }).unref();

const channel = new Socket({ fd: CHANNEL_FD, allowHalfOpen: true }).on('error', () =>
  process.exit(1),
);
const send = (message: FromChild) => void channel.write(`${toJson(message)}\n`);

const questions = new Map<number, (answer: Outcome) => void>();
let lastId = 0;

const askRunner = (question: (id: number) => FromChild) =>
  new Promise<Outcome>((resolve) => {
    questions.set(++lastId, resolve);
    send(question(lastId));
  });

const nest: Nest = async (invocation, parent) => {
  const flaw = jsonFlaw(invocation.input);
  if (flaw) return failure('REQUEST_INVALID', `The input holds ${flaw}.`);

  return askRunner((id) => ({
    op: 'invoke',
    id,
    parent: parent.id,
    invocation,
  })) as Promise<Answer>;
};

const showParsed: Link['showParsed'] = (input, parent) =>
  askRunner((id) => ({ op: 'parsed', id, parent: parent.id, input }));

const running = new Map<string, TimedRun>();

const progress: Link['progress'] = (progress, { id }) => send({ op: 'progress', id, progress });

const meter: Link['report'] = (report, { id }) => send({ op: 'report', id, report });

const sample = async (ms: number) => send({ op: 'sampled', outcome: await cpuProfile(ms) });

const stackOf = (error: unknown) => `${(error as Error | undefined)?.stack ?? messageOf(error)}`;

let logLevel = 'info';
let reportFiles: ReturnType<typeof trackLoadedFiles> | undefined;

function configure({ log_level, report_files }: Start | Open): void {
  logLevel = log_level;
  if (report_files) reportFiles = trackLoadedFiles((files) => send({ op: 'files', files }));
}

/** Tells the runner how a load or a setup has ended. */
const announce = (starting: Promise<void>, key?: string) =>
  starting.then(
    () => {
      reportFiles?.();
      send({ op: 'ready', key });
    },
    (error) => {
      const stack = stackOf(error);
      reportFiles?.(stack);
      send({ op: 'failed', message: messageOf(error), stack, key });
    },
  );

type Hosted = CodeFile & Pick<Start, 'name' | 'config'> & { exclusive?: boolean; key?: string };

function host({ file, label, name, config, exclusive, key }: Hosted) {
  const log = relayLogger(logLevel, (line) => send({ op: 'log', line, key }));
  const count = (metric: string, by: number) => send({ op: 'count', name: metric, by, key });

  const code = codeRunner(
    { name, config: () => config, load: () => loadCode({ file, label }) },
    { log, count },
  );
  let closing: Promise<void> | undefined;

  return {
    started: announce(code.start(), key),

    async run(request: RunRequest) {
      const run = new TimedRun(code, request, { nest, showParsed, progress, report: meter, log });
      running.set(request.id, run);

      const verdict = await run.verdict;
      if (exclusive) await run.ended;
      running.delete(request.id);
      reportFiles?.();
      send({ id: request.id, ...verdict });
    },

    close: () => (closing ??= code.close()),
  };
}

/** By `name@version`. The skill of a `start` message is the only one, and has no key. */
const skills = new Map<string | undefined, ReturnType<typeof host>>();
let openFile = '';

function start(message: Start): void {
  if (message.pulse) setInterval(() => channel.writable && send({ op: 'pulse' }), PULSE_MS).unref();

  configure(message);
  skills.set(undefined, host(message));
}

async function open(message: Open): Promise<void> {
  // Only a child that reads manifests pays for their checks.
  const { readManifests } = await import('../skill-files/manifests.js');

  configure(message);
  openFile = message.file;
  for (const skill of await readManifests(openFile)) send({ op: 'exported', skill });
}

function tearDown(key: string): void {
  const skill = skills.get(key);
  void skill?.started.then(skill.close);
}

function run(request: RunRequest): void {
  const key = versionKey({ name: request.skill, version: request.version });
  void (skills.get(undefined) ?? skills.get(key))?.run(request);
}

eachLine(channel, Infinity, (line) => {
  const message: ToChild = parseJson(line);

  if (message.op === 'start') start(message);
  else if (message.op === 'open') void announce(open(message));
  else if (message.op === 'setup') skills.set(message.key, host({ ...message, file: openFile }));
  else if (message.op === 'teardown') tearDown(message.key);
  else if (message.op === 'abort')
    running.get(message.id)?.[message.timed_out ? 'expire' : 'cancel']();
  else if (message.op === 'sample') void sample(message.duration_ms);
  else if (message.op !== 'answer') run(message);
  else {
    questions.get(message.id)?.(message.answer);
    questions.delete(message.id);
  }
});

channel.on('end', async () => {
  await Promise.all([...skills.values()].map((it) => it.close()));
  channel.end(() => process.exit());
});
