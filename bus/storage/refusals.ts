// Reads JetStream's errors: which of them will not pass by waiting, and what to tell the user.
import { JetStreamApiError } from '@nats-io/jetstream';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure, SetupError } from '../../contracts/errors.js';
import { sizeText } from '../../util/bytes.js';
import { STORES, type StoreName, specOf } from './table.js';

const ACCOUNT_IS_FULL = 10002;
const NO_SERVER_FITS = 10005;
const SERVER_IS_FULL = 10023;
const TOO_MANY_CONSUMERS = 10026;
const TOO_MANY_STREAMS = 10027;
const CANNOT_RESERVE = 10047;
const NEEDS_CLUSTER = 10074;
const NOT_STORED = 10077;
const ACCOUNT_HAS_NO_TIER = 10120;
const TOO_MANY_ACKS_PENDING = 10121;

export const codeOf = (error: unknown) =>
  error instanceof JetStreamApiError ? error.code : undefined;

const says = (error: unknown, pattern: RegExp) =>
  error instanceof JetStreamApiError && pattern.test(error.message);

/** A write was refused by the stream's, the account's or the server's limit. */
export const isFull = (error: unknown): boolean =>
  codeOf(error) === ACCOUNT_IS_FULL ||
  codeOf(error) === SERVER_IS_FULL ||
  (codeOf(error) === NOT_STORED && says(error, /maximum (bytes|messages)|too large/));

/** A stream's `max_bytes` is more than the account or the server has left to reserve. */
export const cannotReserve = (error: unknown): boolean =>
  codeOf(error) === CANNOT_RESERVE ||
  codeOf(error) === SERVER_IS_FULL ||
  (codeOf(error) === NO_SERVER_FITS && says(error, /insufficient (storage|resources)/));

export const fitsNoServer = (error: unknown) => codeOf(error) === NO_SERVER_FITS;

export const isOutOfStreams = (error: unknown) => codeOf(error) === TOO_MANY_STREAMS;

/** The limit that a consumer's `max_ack_pending` was over. A server tells its own in no other way. */
export function ackPendingLimit(error: unknown): number | undefined {
  if (codeOf(error) !== TOO_MANY_ACKS_PENDING) return undefined;
  return Number(/\d+/.exec((error as Error).message)?.[0]) || undefined;
}

export const MORE_ROOM =
  "Raise the server's max_file_store or the account's max_file, or delete other streams.";

export const isOutOfConsumers = (error: unknown) => codeOf(error) === TOO_MANY_CONSUMERS;

/** JetStream is there and says no. A cluster that lacks a leader or a server may yet say yes. */
export const isRefusal = (error: unknown): boolean =>
  error instanceof JetStreamApiError && error.status !== 503 && error.code !== NO_SERVER_FITS;

/** What the operator must change before the mesh can open its stores, if that is the trouble. */
export function limitIn(error: unknown): SetupError | undefined {
  if (error instanceof SetupError) return error;
  if (cannotReserve(error) || isFull(error) || error instanceof NoRoom) {
    return new SetupError(`JetStream has no room for the mesh's stores. ${MORE_ROOM}`);
  }

  const streams = [...STORES.values()].filter((it) => !it.livesIn).length;
  const cause = {
    [TOO_MANY_STREAMS]: `The account's max_streams is used up. Raise it: a mesh takes up to ${streams} streams.`,
    [TOO_MANY_CONSUMERS]:
      "The account's max_consumers is used up. Raise it: each router needs one on each stream of the registry.",
    [ACCOUNT_HAS_NO_TIER]:
      "The account's JetStream limits have no tier for this number of replicas. Change --replicas.",
    [NEEDS_CLUSTER]: 'More than one replica needs a NATS cluster, and JetStream runs in none.',
  }[codeOf(error) ?? 0];

  return cause === undefined ? undefined : new SetupError(cause);
}

/** Nothing answers JetStream's requests, though something may once a server or a link is back. */
export class NoJetStream extends Error {}

/** Names the cause of an error from asking about the account, which every JetStream answers. */
export function explainAccountError(error: unknown, domain: string | undefined): unknown {
  if (!(error instanceof Error) || error.name !== 'JetStreamNotEnabled') return error;

  if (error.cause instanceof JetStreamApiError) {
    return new SetupError(
      'JetStream is not enabled for this account. Give it "jetstream: enabled" in the configuration of the server.',
    );
  }
  return new NoJetStream(
    domain
      ? `No JetStream answers in the domain "${domain}". Check the name, and the leaf node's link.`
      : 'No JetStream answers this account. Enable it, or on a leaf node give --js-domain.',
  );
}

const RETRY_AFTER_MS = 10_000;

/** A write that was certainly not made, for want of room. */
export class NoRoom extends Error {
  constructor(readonly failure: Failure) {
    super(failure.error.message);
  }
}

export function storeFull(store: StoreName): Failure {
  const { holds, freedBy, section = 'storage' } = specOf(store);
  const remedy = `An operator can give JetStream more room and raise ${section}.max_size in mesh.yaml.`;
  const message = [`The store of ${holds} is full.`, freedBy, remedy].filter(Boolean).join(' ');

  return failure('STORE_FULL', message, { retry_after_ms: RETRY_AFTER_MS, details: { store } });
}

export function quotaExceeded(store: StoreName, agent: string, quota: number): Failure {
  const { holds, freedBy, section } = specOf(store);
  const setting = section ? `${section}.quota` : `storage.quotas.${agent}`;
  const remedy = `An operator can raise ${setting} in mesh.yaml.`;
  const message = `This would take ${agent} over its quota of ${sizeText(quota)} for ${holds}. ${freedBy} ${remedy}`;

  return failure('QUOTA_EXCEEDED', message, {
    retry_after_ms: RETRY_AFTER_MS,
    details: { store },
  });
}

/** Is stored in place of a result that found no room, so that a repeat still learns how the call ended. */
export function resultNotKept(outcome: Outcome): Failure {
  const ending = outcome.ok ? 'succeeded' : `failed with ${outcome.error.code}`;

  return failure(
    'STORE_FULL',
    `The call ran and ${ending}, but there was no room to keep its result.`,
    {
      retryable: false,
      suggestion: 'Do not repeat the call. Tell the user that it ran, but its result is lost.',
    },
  );
}
