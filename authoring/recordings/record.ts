import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Client } from '../../agents/client.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure, SetupError } from '../../contracts/errors.js';
import { newId } from '../../util/ids.js';
import { isObject, type JsonObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { readOneSkill } from '../find-skills.js';
import { type Recording, readRecording, recordingsOf } from './recording.js';

/** An earlier call that had a `task_id`, or the input for a new one. */
export type Run = { callId: string } | { input: object; sessionId?: string };

const refuse = (message: string, suggestion: string) =>
  failure('REQUEST_INVALID', message, { suggestion });

/**
 * Runs the workflow in a task of its own, so that the call's skill zone is kept until it has been
 * read.
 */
async function zoneOfNewRun(client: Client, skill: string, input: object, session_id?: string) {
  const task_id = `recording ${newId()}`;
  const answer = await client.invoke(skill, input, { session_id, task_id });
  const call_id = answer.call_id;

  const zone = await client.context({ op: 'get', zone: 'skill', call_id });
  await client.context({ op: 'end', zone: 'task', task_id });

  const hasRun = zone.ok && zone.data.notes !== undefined;
  const asksFirst = !answer.ok && answer.error.code === 'CONFIRMATION_REQUIRED';
  return answer.ok || (hasRun && !asksFirst) ? zone : answer;
}

function recordingOf(zone: JsonObject, name: string): Outcome<Recording> {
  const { skill, input, output, error, notes, left_out } = zone;

  if (left_out) return refuse('The run is too large to have been kept.', 'Record a smaller one.');
  if (skill !== name || !isObject(notes)) {
    return refuse(
      `This agent has no such run of ${name}.`,
      'Name the call_id of a run that has a task_id, while its task lasts. For a job, look in its result.',
    );
  }
  return readRecording({
    format: 1,
    input,
    context: notes.context,
    steps: notes.steps,
    output,
    error,
  });
}

/** Writes a real run beside the workflow as a test, and gives the file. */
export async function record(client: Client, path: string, name: string, run: Run) {
  const source = await readOneSkill(path, { reloadable: true });
  if (!source.ok) return source;

  const { name: skill, workflow } = source.data.manifest;
  if (!workflow) throw new SetupError(`${skill} is no workflow. Give it examples instead.`);

  const zone = await ('callId' in run
    ? client.context({ op: 'get', zone: 'skill', call_id: run.callId })
    : zoneOfNewRun(client, skill, run.input, run.sessionId));
  const recording = zone.ok ? recordingOf(zone.data, skill) : zone;
  if (!recording.ok) return recording;

  const dir = recordingsOf(source.data);
  const file = join(dir, `${name}.json`);
  await mkdir(dir, { recursive: true });
  await writeFile(file, `${toJson(recording.data, 2)}\n`);

  const steps = Object.keys(recording.data.steps).length;
  return { ok: true, data: { file, steps, error_code: recording.data.error?.code } } as const;
}
