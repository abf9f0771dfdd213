import { dirname, join } from 'node:path';
import { type Static, Type } from '@sinclair/typebox';
import { MeshError } from '../../contracts/answer.js';
import { Closed, SkillName, Time } from '../../contracts/fields.js';
import { Values } from '../../contracts/messages/context.js';
import { Caller } from '../../contracts/messages/user.js';
import { reader } from '../../contracts/schema/reader.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import { fileAndLabel } from '../../runners/skill-files/names.js';

export const RECORDINGS = 'recordings';

/** `recordings` in a workflow's folder, or `recordings/NAME` beside the file that exports it. */
export function recordingsOf({ origin, manifest }: SkillSource): string {
  const file = fileAndLabel(origin)?.file;
  return file ? join(dirname(file), RECORDINGS, manifest.name) : join(origin, RECORDINGS);
}

const result = { output: Type.Optional(Type.Unknown()), error: Type.Optional(MeshError) };

const RecordedCall = Closed({
  skill: SkillName,
  input: Type.Unknown(),
  ...result,
  unknown: Type.Optional(Type.Literal(true)),
});

/** One run of a workflow: what it was given, what each of its calls gave, and how it ended. */
export const Recording = Closed({
  format: Type.Literal(1),
  input: Values,
  context: Type.Partial(Closed({ user: Values, task: Values, caller: Caller, now: Time })),
  steps: Type.Record(Type.String(), RecordedCall),
  ...result,
});
export type Recording = Static<typeof Recording>;

export const readRecording = reader(Recording, 'the recording');
