import { LRUCache } from 'lru-cache';
import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { sha256 } from '../../util/json.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { GRANT } from '../approvals/grant.js';
import { takeSnapshot } from '../context/reading.js';
import { reachableReads, zoneIdsOf } from '../context/reads.js';
import { type SnapshotState, withSnapshot, type ZoneServices } from '../context/snapshot.js';
import { TASK_ACCESS } from '../context/task-access.js';
import { CREDENTIAL_USE, hasNestedCredential } from '../credentials/use.js';
import { isResumed } from '../keys/durable-run.js';
import { Attachment } from '../pipeline/attachment.js';
import type { Call } from '../pipeline/call.js';
import type { Feature, Phases } from '../pipeline/feature.js';
import { maskWarningsOf, warnOfMask } from '../policies/mask-warnings.js';
import type { PolicyLookup } from '../policies/policies.js';
import type { Catalogue } from '../registry/catalogue.js';
import { reachableFrom } from '../registry/reachable.js';
import { takeQuotes, type WithQuotes, withQuotes } from '../secrets/quotes.js';

const MOST_CHARACTERS = 32 * 2 ** 20;
/** What an entry costs beside its text. */
const OVERHEAD = 100;

export type Cache = LRUCache<string, string>;

export const createCache = (): Cache =>
  new LRUCache({ maxSize: MOST_CHARACTERS, sizeCalculation: (text) => text.length + OVERHEAD });

export interface CacheNeeds extends ZoneServices {
  cache: Cache;
  catalogue: Catalogue;
  policies: PolicyLookup;
}

type Entry = WithQuotes<{ data: unknown; masked?: string[] }>;

const CACHE_KEY = new Attachment<string>();

/** Each router remembers results for itself, and never shows one caller's to another. */
export const cache = {
  name: 'cache',
  inShadows: false,
  inTests: false,

  phasesFor({ key: version, manifest }, needs: CacheNeeds): Phases | undefined {
    const { cache, catalogue, policies } = needs;
    const ttl = manifest.cache_ttl_ms;
    if (!ttl) return undefined;

    function lookUp(call: Call, snapshot?: SnapshotState): Outcome | Call {
      const { agent, user, rights, input } = call;
      const own = manifest.context && TASK_ACCESS.of(call)?.task;
      const context = [own, zoneIdsOf(call), snapshot?.user, snapshot?.task];
      // A user who connects again may have chosen another account.
      const grant = CREDENTIAL_USE.of(call)?.grant.id;
      // The order of keys may matter to a skill, as in a sort by {price, date}.
      const key = sha256(toJson([version, agent, user, rights.team, input, context, grant]));

      const known = cache.get(key);
      if (known === undefined)
        return CACHE_KEY.attach(snapshot ? withSnapshot(call, snapshot) : call, key);

      call.history.addToEvent({ cached: true });

      const { data, masked = [] } = takeQuotes(call, parseJson<Entry>(known));
      for (const message of masked) warnOfMask(call, message);
      return { ok: true, data };
    }

    /** Its nested calls then read the very values that the result is kept under. */
    async function lookUpWithContext(call: Call): Promise<Outcome | Call> {
      // A hit would skip the nested calls, and with them their approvals and policies.
      const isGuarded = ({ name, confirm }: Manifest) =>
        confirm || policies.covering(name).length > 0;
      const below = reachableFrom(manifest, catalogue);
      if (below.some(isGuarded)) return call;

      const snapshot = await takeSnapshot(call, reachableReads(manifest, below), needs);
      return snapshot.ok ? lookUp(call, snapshot.data) : snapshot;
    }

    return {
      // A resumed run has read its values earlier. An approved call must spend its approval, and be audited.
      appliesTo: (call) => !call.op && !isResumed(call) && !GRANT.of(call),
      admit: (call) => (manifest.calls ? lookUpWithContext(call) : lookUp(call)),

      settle({ outcome, call: ran }, call): undefined {
        const key = CACHE_KEY.of(call);
        if (!key || !outcome.ok || hasNestedCredential(call)) return;

        const entry: Entry = withQuotes(ran, { data: outcome.data, masked: maskWarningsOf(call) });
        cache.set(key, toJson(entry), { ttl });
      },
    };
  },
} satisfies Feature;
