import type { Bus } from '../../bus/connection/connection.js';
import { NEW, Store } from '../../bus/jetstream/store.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { sha256 } from '../../util/json.js';
import type { Journal, StepResult } from '../../workflows/ports.js';
import type { Call } from '../pipeline/call.js';
import { takeQuotes, type WithQuotes, withQuotes } from '../secrets/quotes.js';

const STORE = { name: 'skillmesh_steps' } as const;
const PATIENCE_MS = 5000;

export type Journals = Store<WithQuotes<StepResult>>;

export const createJournals = (bus: Bus): Journals => new Store(bus, STORE);

const storeAway = () =>
  failure('SKILL_UNAVAILABLE', "The workflow's progress cannot be reached just now.");

/** Short enough for an idempotency key, whatever the label. */
export const stepKey = (runId: string, label: string) => `${runId}.${sha256(label).slice(0, 24)}`;

export function journalOf(store: Journals, runId: string, agent?: string): Journal {
  const deadline = () => performance.now() + PATIENCE_MS;

  return {
    async get(label) {
      const stored = await store.get(stepKey(runId, label), deadline());
      return stored ? { ok: true, data: stored.value } : storeAway();
    },

    async put(label, result): Promise<Outcome<StepResult>> {
      const ifFirst = (known: StepResult | undefined) => (known ? undefined : result);

      const options = { agent, isUnderWay: true, deadline: deadline(), guess: NEW };
      const stored = await store.write(stepKey(runId, label), ifFirst, options);
      if (stored && !stored.ok) return stored;

      return stored?.data.value ? { ok: true, data: stored.data.value } : storeAway();
    },
  };
}

/** The journal of a run that this call begins or resumes. */
export function journalOfCall(store: Journals, runId: string, call: Call): Journal {
  const journal = journalOf(store, runId, call.agent);
  const taken = <Kept extends StepResult | undefined>(read: Outcome<Kept>): Outcome<Kept> =>
    read.ok && read.data ? { ok: true, data: takeQuotes(call, read.data) } : read;

  return {
    get: async (label) => taken(await journal.get(label)),
    put: async (label, result) => taken(await journal.put(label, withQuotes(call, result))),
  };
}
