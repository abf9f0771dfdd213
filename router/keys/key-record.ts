import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { keyOwnerOf } from '../../contracts/messages/user.js';
import { distanceFromNow } from '../../util/clock.js';
import { canonicalJson, sha256 } from '../../util/json.js';
import type { AuditRef } from '../audit/entry.js';
import type { Origin } from '../context/task-access.js';
import type { Call } from '../pipeline/call.js';
import type { WithQuotes } from '../secrets/quotes.js';
import type { SecretTexts } from '../secrets/secrets.js';

export const KEY_STORE = { name: 'skillmesh_keys' } as const;

/** A holder that has been silent this long is replaced. If it is still alive, its writes are then refused. */
export const HOLD_MS = 3000;

/** A request to a runner, put on record before it leaves. */
export interface Sent {
  id: string;
  op?: string;
  owner: string;
  runner_id: string;
  skill: string;
  version: string;
  at: number;
  /** For a call in a task. */
  visit?: Origin;
  /** What a step or a fallback has bound itself. Whoever recovers its result must hide that too. */
  secrets?: SecretTexts;
  /** For an imported skill: the key under which the call runs in its own mesh. */
  remoteKey?: string;
}

export interface KeyRecord {
  skill: string;
  fingerprint: string;
  /** The `call_id` that is at work on it. Only the holder may send anything. */
  holder?: string;
  /** When the holder last wrote, on its wall clock. */
  at: number;
  sent?: Sent;
  /** For a workflow: the call that began it, under whose id its steps are on record. */
  run?: { id: string; version: string };
  /** The audit record of the call that sent the request, or began the run. */
  audit?: AuditRef;
  /** The policies that judge its result, if a hook has changed its input. */
  policies?: string[];
  /** The result that every repeat gets. */
  done?: WithQuotes<{
    outcome: Outcome;
    version?: string;
    standInHadEffect?: true;
    /** Its warnings that something in it is masked. */
    masked?: string[];
  }>;
}

export const isHeld = ({ holder, at }: KeyRecord) =>
  holder !== undefined && distanceFromNow(at) < HOLD_MS;

/** Each user has keys of their own. So has each skill, for its nested calls. */
export function keyIdOf(call: Call, key: string): string {
  const { parent, isFallback } = call;
  // A fallback reuses its parent's key. If a skill chose that key, the id must name that skill too.
  const parentKeyId = isFallback && parent?.parent ? [keyIdOf(parent, key)] : [];
  return sha256(
    canonicalJson([keyOwnerOf(call), parent?.request.skill, key, ...parentKeyId]),
  ).slice(0, 32);
}

export const conflict = () =>
  failure('IDEMPOTENCY_CONFLICT', 'This idempotency key was used for a different call.');

/** Identifies a call's content. The session counts for a skill whose nested calls could read it. */
export const fingerprintOf = ({ request, sent, skill }: Call) =>
  sha256(
    `${request.skill} ${sent.canonical}${(skill?.manifest.calls && request.session_id) ?? ''}`,
  );
