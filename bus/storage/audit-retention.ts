import type { StreamInfo } from '@nats-io/jetstream';
import { millis } from '@nats-io/transport-node';
import type { MeshConfig } from '../../contracts/mesh-config.js';
import { durationText, millisecondsIn } from '../../util/duration.js';

/**
 * Why the audit store must not get this `keep`, if it would delete records at once. An operator
 * agrees to that by naming the old time, so the consent does not cover the next shortening too.
 */
export function retentionFault(
  { config, state }: StreamInfo,
  { keep, shortened_from }: MeshConfig['audit'] = {},
): string | undefined {
  if (!keep || state.messages === 0) return undefined;

  const [before, after] = [millis(config.max_age) || Infinity, millisecondsIn(keep)];
  if (after >= before || Date.parse(state.first_ts) > Date.now() - after) return undefined;
  if (shortened_from && millisecondsIn(shortened_from) === before) return undefined;

  const remedy =
    before === Infinity
      ? "set the stream's max_age by hand, as it was lifted"
      : `add "shortened_from: ${durationText(before)}" to audit`;
  return `audit.keep: ${keep} would delete the records that are older, which go back to ${state.first_ts.slice(0, 10)}. Export them with "skillmesh audit". Then ${remedy}.`;
}
