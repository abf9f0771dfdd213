import type { Bus } from '../bus/connection/connection.js';
import { bytesIfOver } from '../bus/messaging/batcher.js';
import { Caller, type Listener } from '../bus/messaging/caller.js';
import { tooLarge } from '../bus/messaging/messages.js';
import { COUNTED_LENGTH } from '../bus/messaging/window.js';
import type { Answer } from '../contracts/answer.js';
import { cancelled, failure } from '../contracts/errors.js';
import { HEARTBEAT_MS, SILENT_MS } from '../contracts/limits.js';
import type { Invocation } from '../contracts/messages/agent.js';
import { newId } from '../util/ids.js';
import { jsonFlaw } from '../util/json.js';
import { jsonCopy, parseJson, toJson } from '../util/json-text.js';
import { OpenMap } from '../util/open-map.js';
import { LargeCalls } from './large-calls.js';
import type { RouterClocks } from './router-clocks.js';

export type InvokeOptions = Omit<Invocation, 'skill' | 'input' | 'id' | 'resent' | 'sent_at'>;

export type Invoke = (skill: string, input: object, options?: InvokeOptions) => Promise<Answer>;

type Cancellation = Pick<Invocation, 'cancel_key' | 'on_behalf_of'>;

const SWEEP_MS = 250;
/** A router sends a keepalive each second. After this long without one, the client takes it for dead. */
const LOST_MS = SILENT_MS + HEARTBEAT_MS / 2;
/** The client waits this long past a deadline, since the router's own timeout error is more precise. */
const GRACE_MS = 2000;
/** How long a call waits for a mesh that was there before and cannot be reached now. */
const OUTAGE_MS = 10_000;
const MOST_RESENDS = 3;

/**
 * A call that has no answer yet. Its times are on a clock that advances only with each sweep, so if
 * the agent's own process stalls, the router is not taken for dead.
 */
interface OpenCall {
  /** As JSON, so that later changes to the input do not reach a second sending. */
  request: string;
  timeoutMs: number | undefined;
  startedAt: number;
  heardAt: number;
  /** How many times it was sent to a router that then went silent, and so may have run. */
  losses: number;
  /** Set while it waits to be sent again: when the wait began, and its cause. */
  held?: { since: number; answer: Answer };
  /** The next sweep is to send it again. */
  mustResend: boolean;
  /** Set if it has a `cancel_key`. */
  cancelId: string | undefined;
  /** A cancelled call is never sent again, since no router keeps a cancellation. */
  isCancelled: boolean;
  resolve(answer: Answer): void;
}

const cancelIdOf = ({ cancel_key, on_behalf_of }: Cancellation) =>
  cancel_key && toJson([cancel_key, on_behalf_of?.id]);

const routerLost = () =>
  failure('OUTCOME_UNKNOWN', 'The router went away, and no other could answer.');

const closed = () => failure('SKILL_UNAVAILABLE', 'The client is closed, so nothing was sent.');

const neverSent = () =>
  failure('OVERLOADED', "The call's time ran out behind this client's other large calls.", {
    retry_after_ms: 1000,
  });

/**
 * Sends an agent's calls and settles each once. If a router dies, its calls are sent again with
 * `resent: true`. The next router knows the skill, and runs such a call only if a repeat is safe.
 */
export class Invoker implements Listener {
  readonly #caller: Caller;
  readonly #open = new OpenMap<number, OpenCall>();
  readonly #large = new LargeCalls((id) => this.#sendWaiting(id));
  readonly #onIdle: (() => void)[] = [];
  readonly #resendKeyPrefix = newId();
  readonly #timer = setInterval(() => this.#sweep(), SWEEP_MS).unref();
  #now = 0;
  #lastId = 0;
  #hasHadAnswer = false;
  #isClosed = false;

  constructor(
    private readonly bus: Bus,
    agent: string | undefined,
    private readonly clocks: RouterClocks,
  ) {
    this.#caller = new Caller(bus, agent, this);
  }

  get inFlight(): number {
    return this.#open.size;
  }

  invoke(invocation: Invocation): Promise<Answer> {
    // A later call could keep `close` waiting for good, or leave with nobody to settle it.
    if (this.#isClosed) return Promise.resolve(closed());

    const flaw = jsonFlaw(invocation.input);
    if (flaw) return Promise.resolve(failure('REQUEST_INVALID', `The input holds ${flaw}.`));

    return new Promise((resolve) => {
      invocation.id = ++this.#lastId;
      invocation.resend_key ??= `${this.#resendKeyPrefix}${this.#lastId}`;
      invocation.sent_at = this.clocks.now();

      const request = toJson(invocation);
      const [timeoutMs, now] = [invocation.timeout_ms, this.#now];
      this.#send(request, {
        request,
        timeoutMs,
        startedAt: now,
        heardAt: now,
        losses: 0,
        mustResend: false,
        cancelId: cancelIdOf(invocation),
        isCancelled: false,
        resolve,
      });
    });
  }

  cancel(cancellation: Cancellation): void {
    const cancelId = cancelIdOf(cancellation);
    if (!cancelId) return;

    for (const [, call] of this.#open.entries()) call.isCancelled ||= call.cancelId === cancelId;
    this.#caller.cancel(cancellation);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    if (this.#open.size > 0) await new Promise<void>((wake) => this.#onIdle.push(wake));
    clearInterval(this.#timer);
  }

  answered(id: number, answer: Answer): void {
    // An error for a whole message is applied to a range of ids, which may include a call not yet sent.
    if (this.#large.isWaiting(id)) return;
    this.#hasHadAnswer = true;

    const isUnstamped = !answer.ok && answer.attempts === 0 && this.clocks.learn(answer.error);
    if (isUnstamped && this.#sendStamped(id)) return;

    // If a resent call is refused, its first sending may still have run, so the refusal is not its
    // answer. Neither is `stalled`, which only asks for the call to be sent again.
    if (
      !answer.ok &&
      answer.error.retryable &&
      answer.attempts === 0 &&
      (this.#open.get(id)?.losses || answer.error.details?.stalled)
    ) {
      this.undelivered(id, answer);
    } else {
      this.#settle(id, answer);
    }
  }

  undelivered(id: number, answer: Answer): void {
    if (this.#large.isWaiting(id)) return;
    const call = this.#open.get(id);

    if (call && (this.#hasHadAnswer || call.losses > 0)) {
      call.held ??= { since: this.#now, answer };
      call.mustResend = true;
      this.#large.forget(id);
    } else {
      this.#settle(id, answer);
    }
  }

  keptAlive(id: number): boolean {
    const call = this.#open.get(id);
    if (!call || this.#large.isWaiting(id)) return false;

    call.heardAt = this.#now;
    call.held = undefined;
    this.#large.wasRead(id);
    return true;
  }

  denied(answer: Answer): void {
    // Newest first. Otherwise settling one call would make room for a waiting large one, and send it.
    for (const [id] of this.#open.entries().reverse()) this.#settle(id, jsonCopy(answer));
  }

  #send(text: string, call: OpenCall): void {
    const id = this.#lastId;
    const { maxPayload } = this.bus;
    const bytes = bytesIfOver(text, maxPayload);
    this.#open.set(id, call);

    if (bytes) {
      this.#settle(id, call.losses ? routerLost() : tooLarge('The request', bytes, maxPayload));
    } else if (text.length <= COUNTED_LENGTH || this.#large.offer(id, Buffer.byteLength(text))) {
      this.#caller.send({ id, text });
    }
  }

  #timeLeft({ timeoutMs = Infinity, startedAt }: OpenCall): number {
    return timeoutMs - (this.#now - startedAt);
  }

  #sendWaiting(id: number): void {
    const call = this.#open.get(id);
    if (!call) return;

    if (this.#timeLeft(call) >= 1) this.#sendAgain(id, call, this.#timeLeft(call));
    else this.#settle(id, call.losses ? routerLost() : neverSent());
  }

  /** Resends at once a call that was refused only because its `sent_at` lacked that router's clock. */
  #sendStamped(id: number): boolean {
    const call = this.#open.get(id);
    const left = call ? Math.min(this.#timeLeft(call) + SWEEP_MS, call.timeoutMs ?? Infinity) : 0;
    if (!call || left < 1) return false;

    this.#sendAgain(id, call, left);
    return true;
  }

  #sweep(): void {
    this.#now += SWEEP_MS;

    for (const [id, call] of this.#open.entries()) {
      const left = this.#timeLeft(call);
      // It has been sent under a new id since this loop began.
      if (!this.#open.get(id)) continue;

      if (this.#large.isWaiting(id)) {
        if (left < 1) this.#settle(id, call.losses ? routerLost() : neverSent());
        continue;
      }

      // Its answer may be among those that have come and are yet to be parsed.
      if (!this.bus.backlog.isEmpty) call.heardAt += SWEEP_MS;

      if (!call.mustResend && this.#now - call.heardAt > LOST_MS) {
        call.losses++;
        call.mustResend = true;
      }

      const isOutageTooLong =
        call.mustResend && call.held && this.#now - call.held.since > OUTAGE_MS;
      if (
        left < (call.mustResend ? 1 : -GRACE_MS) ||
        isOutageTooLong ||
        call.losses > MOST_RESENDS
      ) {
        this.#settle(
          id,
          call.mustResend && call.held && !call.losses ? call.held.answer : routerLost(),
        );
      } else if (call.mustResend) {
        this.#sendAgain(id, call, left);
      }
    }
  }

  #sendAgain(oldId: number, call: OpenCall, leftMs: number): void {
    if (call.isCancelled) {
      this.#settle(oldId, call.losses ? routerLost() : cancelled());
      return;
    }

    // This may send waiting calls, so it comes before the new id: ids must rise in the order of sending.
    this.#large.forget(oldId);

    const changes = {
      id: ++this.#lastId,
      timeout_ms: call.timeoutMs && leftMs,
      resent: call.losses > 0,
      sent_at: this.clocks.now(),
    };

    this.#open.delete(oldId);
    call.mustResend = false;
    call.heardAt = this.#now;
    this.#send(toJson({ ...parseJson<Invocation>(call.request), ...changes }), call);
  }

  #settle(id: number, answer: Answer): void {
    this.#open.get(id)?.resolve(answer);
    this.#open.delete(id);
    this.#large.forget(id);
    if (this.#open.size === 0) for (const wake of this.#onIdle.splice(0)) wake();
  }
}
