import { type TSchema, Type } from '@sinclair/typebox';
import { DescribeRequest, Invocation, ListRequest, SkillPage } from './agent-messages.js';
import { Answer, Failure, Outcome } from './answer.js';
import { EVENTS } from './events.js';
import { ManifestSource } from './manifest.js';
import {
  Announcement,
  AnnounceResult,
  Heartbeat,
  RunRequest,
  RunResult,
} from './runner-messages.js';

/** The build writes each of these as `skillmesh/schemas/<name>.json`. */
export const PUBLISHED_SCHEMAS: Record<string, TSchema> = {
  manifest: ManifestSource,
  invoke: Invocation,
  'invoke-answer': Answer,
  list: ListRequest,
  'list-answer': Outcome(SkillPage),
  describe: DescribeRequest,
  'describe-answer': Outcome(ManifestSource),
  announce: Announcement,
  'announce-answer': Outcome(AnnounceResult),
  heartbeat: Heartbeat,
  'heartbeat-answer': Failure,
  run: RunRequest,
  'run-answer': RunResult,
  event: Type.Union([...EVENTS]),
  ...Object.fromEntries(EVENTS.map((event) => [`event.${event.properties.type.const}`, event])),
};
