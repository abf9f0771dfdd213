import type { Entry } from '../file/entry.js';

type Settings = Entry['settings'];

/** The server's settings that hold for its relays too. */
const SHARED = [
  ...['owner', 'allow', 'tags', 'credential', 'rate_limit', 'max_concurrency'],
  ...['timeout_ms', 'retry', 'breaker', 'capture', 'audit'],
];

/** Settings that say nothing of who may see a server's data. Any other is taken for a guard. */
const HARMLESS = [
  ...['title', 'description', 'use_when', 'not_for', 'utterances', 'guidance', 'priority'],
  ...['call_first', 'examples', 'layer', 'slo', 'read_only', 'idempotent', 'async', 'fallback'],
  ...['timeout_ms', 'retry', 'breaker', 'max_concurrency', 'rate_limit', 'cache_ttl_ms', '$schema'],
];

const guardsIn = (settings: object, passed: string[] = []) =>
  Object.keys(settings).filter((field) => !HARMLESS.includes(field) && !passed.includes(field));

/**
 * A setting that guards tools and that relays would not have, if the entry has one. A resource may
 * hold the very data that it keeps back, so the operator must then ask for resources and prompts.
 */
export function toolGuardIn({ disabledTools, settings }: Entry): string | undefined {
  const { tools = {}, ...forAll } = settings;

  return [
    ...(disabledTools.length > 0 ? ['disabledTools'] : []),
    ...guardsIn(forAll, SHARED).map((field) => `skillmesh.${field}`),
    ...Object.entries(tools).flatMap(([tool, own]) =>
      guardsIn(own).map((field) => `skillmesh.tools.${tool}.${field}`),
    ),
  ][0];
}

export const needsApproval = ({ confirm, category }: Settings): boolean =>
  Boolean(confirm ?? category === 'operation');

export const sharedSettings = (settings: Settings): Settings =>
  Object.fromEntries(Object.entries(settings).filter(([field]) => SHARED.includes(field)));
