import { LRUCache } from 'lru-cache';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { User } from '../../contracts/messages/user.js';
import { newId } from '../../util/ids.js';
import { canonicalJson, type JsonObject, sha256 } from '../../util/json.js';

const MOST_CALLS = 10_000;
/** How long after a call's timeout an identical call still counts as its repeat. */
const REPEAT_MS = 10 * 60 * 1000;

interface Try {
  user: User | undefined;
  manifest: Manifest;
  input: JsonObject;
  /** Set if the call already has one, since it goes on after a question. */
  key: string | undefined;
  isJobDone(jobId: string): Promise<boolean>;
}

interface Unanswered {
  key: string;
  /** The user's latest call with an effect when this try began. */
  lastChange: string | undefined;
  hasEnded: boolean;
  /** A try that has ended may have left a job, which goes on without it. */
  jobId?: string;
}

interface Ending {
  isStillRunning: boolean;
  jobId?: string;
}

/**
 * Gives a repeated call the idempotency key of its first try. A client whose stream breaks sends
 * the call again under a new request id, so if an answer reached nobody, the next identical call
 * reuses that key. Identical calls that were answered each get a new key, and run.
 */
export class RepeatKeys {
  readonly #unanswered = new LRUCache<string, Unanswered[]>({ max: MOST_CALLS });
  /** The key of each user's latest call that may have an effect. */
  readonly #lastChange = new LRUCache<string, string>({ max: MOST_CALLS });

  async begin({ user, manifest, input, key: known, isJobDone }: Try, gone: AbortSignal) {
    const { name, timeout_ms, idempotent, read_only } = manifest;
    const who = user?.id ?? '';
    const call = sha256(canonicalJson([who, name, input]));

    // If a user locks a door, opens it and locks it again, the third call must run, not replay the first.
    // While the first is still running it is joined even so, since it might undo what a new run has done.
    const first = known ? undefined : this.#unanswered.get(call)?.shift();
    const isOutdated =
      idempotent &&
      first?.hasEnded &&
      first.lastChange !== this.#lastChange.get(who) &&
      (!first.jobId || (await isJobDone(first.jobId)));
    const key = known ?? (isOutdated ? undefined : first?.key) ?? `mcp ${newId()}`;

    if (!read_only) this.#lastChange.set(who, key);
    const own: Unanswered = { key, lastChange: this.#lastChange.get(who), hasEnded: false };

    const leave = () => {
      const tries = [...(this.#unanswered.get(call) ?? []), own];
      this.#unanswered.set(call, tries, { ttl: timeout_ms + REPEAT_MS });
    };
    if (gone.aborted) leave();
    else gone.addEventListener('abort', leave);

    return {
      key,
      end({ isStillRunning, jobId }: Ending) {
        gone.removeEventListener('abort', leave);
        // If no job id came back, the job may have been accepted even so, and may be running.
        own.hasEnded = !isStillRunning && (!manifest.async || jobId !== undefined);
        own.jobId = jobId;
        if (isStillRunning && !gone.aborted) leave();
      },
    };
  }
}
