import type { Bus } from '../../bus/connection/connection.js';
import { bytesIfOver } from '../../bus/messaging/batcher.js';
import { giveReceipt } from '../../bus/messaging/large-answers.js';
import {
  type Message,
  notConnected,
  publish,
  subscribe,
  tooLarge,
} from '../../bus/messaging/messages.js';
import { LARGE_BYTES } from '../../bus/messaging/window.js';
import { isInbox, isOwnInbox, senderOf, subjects } from '../../bus/subjects.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf, stalled } from '../../contracts/errors.js';
import { SILENT_MS } from '../../contracts/limits.js';
import { type Attempt, readRunResult } from '../../contracts/messages/run-result.js';
import type { Permit, RunRequest } from '../../contracts/messages/runner.js';
import type { Logger } from '../../platform/logger.js';
import { randomHex } from '../../util/ids.js';
import { asList, isObject } from '../../util/json.js';
import { toJson } from '../../util/json-text.js';
import { OpenMap } from '../../util/open-map.js';
import { judgeParsedInput } from '../checks/guard-parsed-input.js';
import { CREDENTIAL_USE } from '../credentials/use.js';
import type { Runner } from '../fleet/fleet.js';
import type { Call } from '../pipeline/call.js';
import type { Suspects } from '../suspects/suspects.js';
import { Outbox } from './outbox.js';
import { endOf, Permits } from './permits.js';
import { requestJson } from './run-request.js';
import { dropped, isUnknown, overdue, vanished } from './silences.js';

/** Time for a busy runner's own answer to a timeout, which has the usage and shows that it is alive. */
const GRACE_MS = 250;

/** A request that takes longer to start needs a new permit, which also says how much time is left. */
const FIRST_PERMIT_MS = 500;

/** Each costs as much as the whole input. A runner asks again only if it restarts the call. */
const MOST_PARSED_INPUTS = 3;

const callIsOver = () => failure('CANCELLED', 'The call is over.');

interface Pending {
  runner: Runner;
  request: RunRequest;
  call: Call;
  /** The reply subject of the message that carried it. */
  reply: string | undefined;
  /** Set once the runner is asked after it. The answer to that has the same id as its result. */
  question?: 'leaving' | 'sent';
  /** How often the runner has shown what it made of the input. */
  parsedInputs?: number;
  timer: NodeJS.Timeout;
  resolve(attempt: Attempt): void;
}

/** Carries requests to runners and their results back. Each request settles once. */
export class RunChannel {
  readonly permits: Permits;
  readonly #pending = new OpenMap<string, Pending>();
  /** Kept for a moment, since a result that comes after all shows that the skill was the slow one. */
  readonly #overdue = new Map<string, Attempt>();
  readonly #outbox: Outbox;

  constructor(
    private readonly bus: Bus,
    private readonly log: Logger,
    routerId: string,
    private readonly suspects: Pick<Suspects, 'noteLost' | 'noteHeld'>,
  ) {
    this.permits = new Permits(bus);

    const receive = (message: Message) => {
      this.#receive(message);
      giveReceipt(bus, message);
    };
    subscribe(bus, `${subjects.result('*', routerId)}.*`, receive, { large: 'answers' });

    this.#outbox = new Outbox(bus, routerId, (id, reply) => {
      const pending = this.#pending.get(id);

      if (pending?.question) pending.question = 'sent';
      else if (pending && reply) pending.reply = reply;
      else this.#settle(id, { outcome: notConnected(), started: false, silence: 'lost' });
    });
  }

  send(runner: Runner, request: RunRequest, call: Call): Promise<Attempt> {
    const { id, timeout_ms } = request;
    if (runner.record.features.includes('start_by')) request.start_by = this.#startBy(call, runner);

    const text = requestJson(request, call);
    const bytes = bytesIfOver(text, this.bus.maxPayload);

    if (bytes) {
      const outcome = tooLarge('With its envelope, the input', bytes, this.bus.maxPayload);
      return Promise.resolve({ outcome, started: false });
    }

    return new Promise((resolve) => {
      const timer = setTimeout(this.#expire, timeout_ms + GRACE_MS, id);
      this.#pending.set(id, { runner, request, call, reply: undefined, timer, resolve });
      this.#outbox.add(runner, { id, text });
    });
  }

  /** The call behind a request that one of this owner's runners has yet to answer. */
  running(id: string, owner: string): Call | undefined {
    const pending = this.#pending.get(id);
    return pending?.runner.record.owner === owner ? pending.call : undefined;
  }

  /** Any call that a lost runner holds may be what brought it down. */
  suspectAll(runner: Runner): void {
    this.suspects.noteLost(runner);
    for (const [, pending] of this.#pending.entries())
      if (pending.runner === runner) this.#suspect(pending);
  }

  /** Gives up on what a runner still owes. */
  abandon(runner: Runner, which: (call: Call) => boolean = () => true): void {
    for (const [id, pending] of this.#pending.entries()) {
      if (pending.runner === runner && which(pending.call)) this.#settle(id, vanished(runner));
    }
  }

  /** Asks a runner for what it still owes, since a request or its result may have been dropped. */
  askAfter(runner: Runner): void {
    if (!runner.record.features.includes('status')) return;

    for (const [id, pending] of this.#pending.entries()) {
      const { request, call, reply, question } = pending;
      const hasLeft = reply !== undefined && question !== 'leaving';
      if (pending.runner !== runner || request.op === 'cancel' || !hasLeft) continue;

      const age_ms = (request.age_ms ?? 0) + performance.now() - call.startedAt;
      const text = toJson({ of: id, ...request, op: 'status', age_ms, input: {} });

      pending.question = 'leaving';
      this.#outbox.add(runner, { id, text });
    }
  }

  /** Asks runners to abort every call that is cancelled. They then answer it as usual. */
  abortCancelled(): void {
    for (const [, { runner, request, call }] of this.#pending.entries()) {
      const canAbort = request.op !== 'cancel' && runner.record.features.includes('cancel');
      if (!canAbort || !call.isCancelled()) continue;

      const of = request.of ?? request.id;
      void this.send(
        runner,
        { ...request, id: randomHex(), op: 'cancel', of, input: {}, timeout_ms: 1000 },
        call,
      );
    }
  }

  /** On the runner's clock. One that has not shown its clock yet has to ask. */
  #startBy(call: Call, runner: Runner): number {
    if (runner.clockAhead === undefined) return 0;

    const until = Math.min(this.permits.until(call, runner), performance.now() + FIRST_PERMIT_MS);
    return Math.floor(until + runner.clockAhead);
  }

  #suspect({ runner, request: { op, isolate }, call }: Pending): void {
    const runsSkill = op !== 'cancel' && op !== 'status' && op !== 'profile';
    const isIsolated = isolate && runner.record.features.includes('isolate');

    // While this router is cut off, every runner looks silent.
    if (runsSkill && !isIsolated && this.permits.isInTouch) this.suspects.noteHeld(runner, call);
  }

  #permit(id: string, owner: string): Outcome<Permit> {
    const pending = this.#pending.get(id);
    if (pending?.runner.record.owner !== owner) return callIsOver();

    const { call, runner } = pending;
    const start_within_ms = Math.floor(this.permits.until(call, runner) - performance.now());
    const refusal = endOf(call) ?? this.permits.refusal(call);
    if (refusal || start_within_ms < 1) return refusal ?? stalled();

    return { ok: true, data: { start_within_ms, timeout_ms: Math.max(call.deadline.msLeft, 1) } };
  }

  /** A request that this router has given up may be wanted by another, so its refusal is retryable. */
  #judge(id: string, owner: string, parsed: unknown): Outcome<null> {
    const pending = this.#pending.get(id);
    if (pending?.runner.record.owner !== owner)
      return failure('OVERLOADED', 'The router no longer waits for this request.');

    pending.parsedInputs = (pending.parsedInputs ?? 0) + 1;
    return pending.parsedInputs > MOST_PARSED_INPUTS
      ? failure('OVERLOADED', "The router has judged this request's input too often.")
      : judgeParsedInput(pending.request, parsed);
  }

  /** Only for a request that came with a token, and only sealed to the runner that got that one. */
  async #renewCredential(id: string, owner: string): Promise<Outcome> {
    const pending = this.#pending.get(id);
    if (pending?.runner.record.owner !== owner) return callIsOver();

    const { call, request, runner } = pending;
    const use = request.credential && CREDENTIAL_USE.of(call);
    return use
      ? use.renew(call, runner.record.public_key ?? '')
      : failure('REQUEST_INVALID', 'The call has no credential.');
  }

  #tell(reply: string, subject: string, answer: Outcome): void {
    if (isOwnInbox(reply, subject) || (!this.bus.checksIdentity && isInbox(reply)))
      publish(this.bus, reply, toJson(answer));
  }

  #receive({ subject, reply, noResponders, body, bytes }: Message): void {
    const owner = senderOf(subject);
    const results = body.ok ? asList(body.data) : [undefined];
    if (noResponders) this.#undelivered(subject);

    for (const result of noResponders ? [] : results) {
      if (!isObject(result) || typeof result.id !== 'string') {
        this.log.warn({ owner }, 'result_unreadable');
        continue;
      }

      if (result.may_start === true && reply) {
        this.#tell(reply, subject, this.#permit(result.id, owner));
        continue;
      }
      if (result.parsed_input !== undefined && reply) {
        this.#tell(reply, subject, this.#judge(result.id, owner, result.parsed_input));
        continue;
      }
      if (result.renew_credential === true && reply) {
        this.#renewCredential(result.id, owner).then(
          (answer) => this.#tell(reply, subject, answer),
          (error) => this.log.warn({ cause: messageOf(error) }, 'token_not_renewed'),
        );
        continue;
      }

      const call = this.running(result.id, owner);
      if (result.ok === undefined && isObject(result.progress)) call?.job?.report(result.progress);
      else if (call) this.#answered(result.id, readRunResult(result));
      // A large result may be late only because it waited behind others.
      else if (bytes < LARGE_BYTES) this.#answeredLate(result.id, readRunResult(result));
    }
  }

  /** A runner remembers only what it was told to keep. Anything else that it does not know may have run. */
  #answered(id: string, attempt: Attempt): void {
    const pending = this.#pending.get(id);
    const isBlank = pending?.question && !pending.request.keep && !pending.request.of;

    this.#settle(id, isBlank && isUnknown(attempt) ? dropped(pending.runner) : attempt);
  }

  /** The runner is gone from the server, so it gets no calls until it is heard from again. */
  #undelivered(reply: string): void {
    for (const [id, { runner, reply: sentWith }] of this.#pending.entries()) {
      if (sentWith !== reply) continue;
      if (runner.state === 'ready') runner.state = 'unheard';

      const outcome = failure(
        'SKILL_UNAVAILABLE',
        `The runner ${runner.record.runner_id} is gone.`,
      );
      this.#settle(id, { outcome, started: false, silence: 'lost' });
    }
  }

  readonly #expire = (id: string) => {
    const pending = this.#pending.get(id);
    if (!pending) return;

    const { runner, request } = pending;
    if (runner.state === 'lost') return this.#settle(id, vanished(runner));

    // Its deadline may have come before the runner could be found silent.
    this.#suspect(pending);

    const attempt = { ...overdue(), isUnconfirmed: request.start_by !== undefined };
    this.#overdue.set(id, attempt);
    setTimeout(() => this.#overdue.delete(id), SILENT_MS).unref();
    this.#settle(id, attempt);
  };

  #answeredLate(id: string, { started, queuedMs }: Attempt): void {
    const attempt = this.#overdue.get(id);
    if (attempt && started && !queuedMs) attempt.isUnconfirmed = false;
  }

  #settle(id: string, attempt: Attempt): void {
    const pending = this.#pending.get(id);
    if (!pending) return;

    this.#pending.delete(id);
    clearTimeout(pending.timer);
    if (attempt.silence && !pending.request.of) this.permits.noteGivenUp(pending.call);
    pending.resolve(attempt);
  }
}
