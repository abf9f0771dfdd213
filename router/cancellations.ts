import { keyOwnerOf, type Principal } from '../contracts/messages/user.js';
import { canonicalJson, isObject } from '../util/json.js';
import type { EndedCall } from './pipeline/answer.js';
import { type Call, callWith } from './pipeline/call.js';
import type { Pipeline } from './pipeline/pipeline.js';
import { readPrincipal } from './teams/principal.js';

const idOf = (principal: Principal, key: unknown) => canonicalJson([keyOwnerOf(principal), key]);

/** Lets an agent cancel its calls in flight by their `cancel_key`. Each user has keys of their own. */
export class Cancellations {
  readonly #open = new Map<string, Set<{ isCancelled: boolean }>>();

  constructor(private readonly abortCancelled: () => void) {}

  async run(call: Call, invoke: Pipeline): Promise<EndedCall> {
    const id = idOf(call, call.request.cancel_key);
    const state = { isCancelled: false };
    const states = (this.#open.get(id) ?? new Set()).add(state);
    this.#open.set(id, states);

    const ended = await invoke(callWith(call, { isCancelled: () => state.isCancelled }));
    states.delete(state);
    if (states.size === 0) this.#open.delete(id);
    return ended;
  }

  /** Every router hears each cancellation, and most of them do not hold its call. */
  hear(body: unknown, agent: string): void {
    if (!isObject(body) || typeof body.cancel_key !== 'string') return;

    const principal = readPrincipal(body, agent);
    const states = principal.ok && this.#open.get(idOf(principal.data, body.cancel_key));
    if (!states) return;

    for (const state of states) state.isCancelled = true;
    this.abortCancelled();
  }
}
