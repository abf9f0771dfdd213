import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import type { Answer } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { causeOf, readTextFile } from '../../runners/folders/text-file.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import { parseJson } from '../../util/json-text.js';
import { differences } from '../examples.js';
import type { CheckResult, Judgement } from '../smoke/result.js';
import { localPipeline, type StepOutcome } from '../testing/local-pipeline.js';
import { LocalZones } from '../testing/local-zones.js';
import { RECORDINGS, type Recording, readRecording, recordingsOf } from './recording.js';

const MOST_FILE_BYTES = 16 * 2 ** 20;
const MOST_SHOWN = 10;

/** Unlike an example, a recording shows the whole value, so a new field counts too. */
function changes(recorded: unknown, now: unknown, whole: string): string[] {
  const changed = differences(recorded, now, [whole]);
  const added = differences(now, recorded, [whole]).filter(({ got }) => got === 'nothing');

  return [
    ...changed.map((it) => `${it.field}: was ${it.expected}, is now ${it.got}`),
    ...added.map((it) => `${it.field}: is new`),
  ];
}

function endingChanges({ output, error }: Recording, answer: Answer): string[] {
  const [was, is] = [error?.code ?? 'success', answer.ok ? 'success' : answer.error.code];

  if (was !== is)
    return [`it ended in ${was}, and now in ${is}${answer.ok ? '' : ` (${answer.error.message})`}`];
  return answer.ok ? changes(output, answer.data, 'output') : [];
}

async function replay(manifest: Manifest, recording: Recording): Promise<Judgement> {
  const unused = new Set(Object.keys(recording.steps));
  const faults: string[] = [];

  async function step(label: string, skill: string, input: unknown): Promise<StepOutcome> {
    const recorded = valueAt(recording.steps, [label]) as Recording['steps'][string] | undefined;
    unused.delete(label);

    if (recorded?.skill !== skill) {
      faults.push(`step ${label} calls ${skill}, which it did not`);
      return failure('SKILL_UNAVAILABLE', 'The recording has no result for it.');
    }

    faults.push(...changes(recorded.input, input, 'input').map((it) => `step ${label}, ${it}`));
    return recorded.error
      ? { ok: false, error: recorded.error, isUnknown: recorded.unknown }
      : { ok: true, data: recorded.output };
  }

  const zones = new LocalZones();
  const { input, context } = recording;
  const { agent, user: id, groups } = context.caller ?? {};
  const on_behalf_of = id === undefined ? undefined : { id, groups };

  const call = localPipeline({ ...manifest, bind: undefined }, { step, zones, now: context.now });
  const answer = await call({ input, on_behalf_of, ...zones.fill(context) }, agent);

  faults.push(...[...unused].map((label) => `step ${label} no longer runs`));
  faults.push(...endingChanges(recording, answer));

  if (faults.length === 0) return { status: 'passed' };
  return { status: 'failed', detail: faults.slice(0, MOST_SHOWN).join('; ') };
}

async function replayFile(manifest: Manifest, file: string): Promise<Judgement> {
  try {
    const recording = readRecording(parseJson(await readTextFile(file, MOST_FILE_BYTES)));
    if (recording.ok) return await replay(manifest, recording.data);
    return { status: 'failed', detail: recording.error.message };
  } catch (error) {
    return { status: 'failed', detail: causeOf(error) };
  }
}

/** Runs the workflow as it is now against each recording. No skill is called. */
export async function replayRecordings(source: SkillSource): Promise<CheckResult[]> {
  const { manifest } = source;
  const dir = recordingsOf(source);
  const files = manifest.workflow ? await readdir(dir).catch(() => []) : [];
  const results: CheckResult[] = [];

  for (const name of files.filter((it) => /^[^.].*\.json$/.test(it)).sort()) {
    const judgement = await replayFile(manifest, join(dir, name));
    results.push({ kind: 'recording', name: `${RECORDINGS}/${name}`, ...judgement });
  }
  return results;
}
