import { messageOf } from '../../contracts/errors.js';
import { versionKey } from '../../contracts/names.js';
import { findSkillPaths } from '../../runners/folders/scan.js';
import { fromPath } from '../../runners/hosting/read-path.js';
import type { FoundSkill } from '../../runners/hosting/sources.js';
import { noSkillsIn } from '../find-skills.js';
import { replayRecordings } from '../recordings/replay.js';
import { readFiles } from './read-files.js';
import type { CheckResult, SkillReport } from './result.js';
import { runBadInputs } from './run-bad-inputs.js';
import { runExamples } from './run-examples.js';

const unusable = (name: string, cause: unknown): CheckResult[] => [
  { kind: 'setup', name, status: 'failed', detail: messageOf(cause) },
];

/** Tests each skill with no server. Whatever is wrong with one is in its report. Throws if there is none. */
export async function* testSkillsIn(roots: readonly string[]): AsyncGenerator<SkillReport> {
  let tested = 0;

  for (const path of await findSkillPaths(roots)) {
    // In a process of its own, a skill that loops, exits or prints cannot spoil the report.
    const read = await fromPath(path, { reloadable: true });

    for (const found of read.ok ? read.data : [{ origin: path, source: read }]) {
      tested++;
      yield await testOne(found);
    }
  }
  if (tested === 0) throw noSkillsIn(roots);
}

async function testOne({ origin: dir, source }: FoundSkill): Promise<SkillReport> {
  if (!source.ok) return { dir, checks: unusable('manifest', source.error) };

  // A `fakes.js` in an Agent Skill is one of its scripts, and must not be run.
  if (source.data.manifest.agent_skill) {
    return { dir, skill: versionKey(source.data.manifest), checks: await readFiles(source.data) };
  }

  // A skill with fakes runs in this process, and its `process.exit(0)` must not read as a pass.
  function cutShort() {
    process.stderr.write(`${dir}: the skill or its fakes ended the process during its test.\n`);
    process.exitCode = 1;
  }
  process.once('exit', cutShort);

  const { manifest } = source.data;
  const recordings = await replayRecordings(source.data);
  const examples =
    recordings.length > 0 && !manifest.examples
      ? []
      : await runExamples(source.data).catch((error) => unusable('set-up', error));
  process.off('exit', cutShort);

  return {
    dir,
    skill: versionKey(manifest),
    checks: [...examples, ...recordings, ...(await runBadInputs(manifest))],
  };
}
