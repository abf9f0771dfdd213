import { messageOf } from '../../contracts/errors.js';
import { versionKey } from '../../contracts/names.js';
import { fromFolder } from '../../runners/hosting/sources.js';
import { replayRecordings } from '../recordings/replay.js';
import { readFiles } from './read-files.js';
import type { CheckResult, SkillReport } from './result.js';
import { runBadInputs } from './run-bad-inputs.js';
import { runExamples } from './run-examples.js';

const unusable = (name: string, cause: unknown): CheckResult[] => [
  { kind: 'setup', name, status: 'failed', detail: messageOf(cause) },
];

/** Tests one skill with no server. Whatever is wrong with it is in the report. */
export async function testFolder(dir: string): Promise<SkillReport> {
  // In a process of its own, a skill that loops, exits or prints cannot spoil the report.
  const source = await fromFolder(dir, { reloadable: true });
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
  const recordings = await replayRecordings(dir, manifest);
  const examples =
    recordings.length > 0 && !manifest.examples
      ? []
      : await runExamples(dir, source.data).catch((error) => unusable('set-up', error));
  process.off('exit', cutShort);

  return {
    dir,
    skill: versionKey(manifest),
    checks: [...examples, ...recordings, ...(await runBadInputs(manifest))],
  };
}
