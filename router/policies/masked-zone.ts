import { valueAt } from '../../contracts/schema/walk.js';
import type { JsonObject } from '../../util/json.js';
import type { ZoneRecord } from '../context/zone.js';
import { maskedBy } from './masks.js';
import { searchesOf } from './matches.js';
import { masksNamed, type PolicyLookup } from './policies.js';

/** A zone as its agent may see it. The store has the real values, since later skills work with them. */
export function maskedZone({ values, masks }: ZoneRecord, policies: PolicyLookup): JsonObject {
  if (!masks) return values;

  const entries = Object.entries(values).map(([key, value]) => {
    const names = (valueAt(masks, [key]) ?? []) as string[];
    return [key, maskedBy(masksNamed(names, policies).flatMap(searchesOf), value)];
  });
  return Object.fromEntries(entries);
}
