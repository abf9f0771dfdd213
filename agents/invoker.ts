import type { Caller } from '../bus/caller.js';
import type { Invocation } from '../contracts/agent-messages.js';
import type { Answer, Outcome } from '../contracts/answer.js';
import { failure } from '../contracts/errors.js';
import { jsonFlaw } from '../contracts/json.js';
import { DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS } from '../contracts/limits.js';
import type { Manifest } from '../contracts/manifest.js';

/** Time for the router's own answer to a timeout, which says more, to arrive first. */
const GRACE_MS = 2000;

type Describe = (skill: string, options: { version?: string }) => Promise<Outcome<Manifest>>;

/** A router can die holding a call, so the client keeps a timeout of its own. */
export class Invoker {
  readonly #lookups = new Map<string, Promise<number>>();
  readonly #onIdle: (() => void)[] = [];

  constructor(
    private readonly caller: Caller,
    private readonly describe: Describe,
  ) {}

  invoke(invocation: Invocation): Promise<Answer> {
    const flaw = jsonFlaw(invocation.input);
    if (flaw) return Promise.resolve(failure('REQUEST_INVALID', `The input holds ${flaw}.`));

    return new Promise((resolve) => {
      const timeout = Math.min(Number(invocation.timeout_ms) || DEFAULT_TIMEOUT_MS, MAX_TIMEOUT_MS);
      let settled = false;

      const giveUp = () =>
        this.caller.settle(id, failure('OUTCOME_UNKNOWN', 'No answer came before the deadline.'));

      // Few calls last this long, so only they pay for learning whether the skill may take longer.
      const askForMoreTime = async () => {
        const more = (await this.#timeoutOf(invocation)) - timeout;
        if (!settled) timer = setTimeout(giveUp, Math.max(more, 0));
      };

      let timer = setTimeout(invocation.timeout_ms ? giveUp : askForMoreTime, timeout + GRACE_MS);

      const id = this.caller.send(invocation, (answer) => {
        settled = true;
        clearTimeout(timer);
        resolve(answer);
        if (this.caller.open === 0) for (const wake of this.#onIdle.splice(0)) wake();
      });
    });
  }

  async idle(): Promise<void> {
    if (this.caller.open > 0) await new Promise<void>((wake) => this.#onIdle.push(wake));
  }

  #timeoutOf({ skill, version }: Invocation): Promise<number> {
    const key = `${skill}@${version}`;

    const lookup =
      this.#lookups.get(key) ??
      this.describe(skill, { version }).then((manifest) => {
        this.#lookups.delete(key);
        return manifest.ok ? manifest.data.timeout_ms : 0;
      });

    this.#lookups.set(key, lookup);
    return lookup;
  }
}
