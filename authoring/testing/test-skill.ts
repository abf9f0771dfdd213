import { fileURLToPath } from 'node:url';
import { pino } from 'pino';
import type { InvokeOptions } from '../../agents/client.js';
import type { Answer } from '../../contracts/answer.js';
import { SetupError } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { Registry } from '../../platform/metrics.js';
import { TimedRun } from '../../runners/calls/timed-run.js';
import type { SkillDefinition } from '../../runners/code/skill-code.js';
import { publicKey } from '../../runners/credentials/runner-key.js';
import { fromDefinition } from '../../runners/hosting/definitions.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import { skillMetrics } from '../../runners/telemetry/skill-metrics.js';
import type { JsonObject } from '../../util/json.js';
import { parseJson } from '../../util/json-text.js';
import { seal } from '../../util/sealed-box.js';
import { readOneSkill } from '../find-skills.js';
import { type FakeCalls, fakeCalls } from './fake-calls.js';
import { withFakeDeps } from './fake-deps.js';
import { type InjectedFaults, withInjectedFaults } from './injected-faults.js';
import { localPipeline } from './local-pipeline.js';
import { LocalZones, type TestContext } from './local-zones.js';

const MOST_LOG_LINES = 1000;

export interface TestOptions extends InjectedFaults {
  /** Becomes `ctx.deps`. The skill's `config`, `setup` and `teardown` are then skipped. */
  deps?: unknown;
  /** What `ctx.invoke` or a workflow's step reaches in place of each skill. */
  calls?: FakeCalls;
  /** The user's token, for a skill with a `credential`. */
  token?: string;
}

export interface TestSkill {
  readonly manifest: Manifest;
  /** The latest 1000 lines of the skill's log, with the stack of any crash. */
  readonly logs: JsonObject[];
  /** What the task holds after the latest call that had a `context`. */
  readonly task: JsonObject;
  /** Answers as a mesh would, and does not reject for a coded failure. */
  invoke(
    input?: object,
    options?: Omit<InvokeOptions, 'version'> & { context?: TestContext },
  ): Promise<Answer>;
  close(): Promise<void>;
}

/**
 * Runs one skill, a folder, `skills.ts#name` or the result of `defineSkill`, through the mesh's
 * contracts with no server. Rejects with the cause if the skill cannot be read or set up.
 */
export async function testSkill(
  skill: string | URL | SkillDefinition,
  options: TestOptions = {},
): Promise<TestSkill> {
  if (skill instanceof URL)
    return testSkill(fileURLToPath(skill) + decodeURIComponent(skill.hash), options);

  const read = typeof skill === 'string' ? await readOneSkill(skill) : fromDefinition(skill);
  if (!read.ok) throw new SetupError(read.error.message);

  const { deps } = options;
  const definition = typeof skill === 'string' ? undefined : skill;
  return testSource(
    deps === undefined ? read.data : withFakeDeps(read.data, deps, definition),
    options,
  );
}

export async function testSource(
  source: SkillSource,
  options: Omit<TestOptions, 'deps'>,
): Promise<TestSkill> {
  const { manifest } = source;

  const logs: JsonObject[] = [];
  function write(line: string) {
    if (logs.push(parseJson(line)) > MOST_LOG_LINES) logs.shift();
  }

  const log = pino({ level: 'debug', base: null }, { write });
  const count = skillMetrics(manifest, new Registry(), log);
  const host = withInjectedFaults(source.host({ log, count }), options, log);

  try {
    await host.start();
  } catch (error) {
    await host.close();
    throw error;
  }

  const { nest, outcomeOf } = fakeCalls(manifest, options.calls ?? {}, log);
  const zones = new LocalZones();
  const { token } = options;
  const credential = manifest.credential && token && (await seal(token, publicKey()));

  const call = localPipeline(manifest, {
    run: (request, showParsed) =>
      new TimedRun(host, credential ? { ...request, credential } : request, {
        nest,
        showParsed,
        log,
      }).verdict,
    step: (_label, skill, input) => outcomeOf(skill, input),
    zones,
  });

  return {
    manifest,
    logs,
    get task() {
      return zones.taskValues;
    },
    invoke: (input, { context, ...options } = {}) =>
      call({ ...options, ...(context && zones.fill(context)), input }),
    close: () => host.close(),
  };
}
