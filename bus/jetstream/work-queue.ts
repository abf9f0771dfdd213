import { setTimeout as delay } from 'node:timers/promises';
import {
  AckPolicy,
  type Consumer,
  type ConsumerMessages,
  DiscardPolicy,
  JetStreamApiCodes,
  type JsMsg,
  RetentionPolicy,
} from '@nats-io/jetstream';
import { nanos } from '@nats-io/transport-node';
import type { Failure } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import { parseJson, toJson } from '../../util/json-text.js';
import { OpenMap } from '../../util/open-map.js';
import type { Bus } from '../connection/connection.js';
import { LARGE_BYTES, UNREAD_BYTES, Window } from '../messaging/window.js';
import {
  type Booking,
  bytesOf,
  type Charge,
  chargeHeader,
  footprintOf,
} from '../storage/charge.js';
import { type Meter, quotasOf, SMALL_BYTES } from '../storage/quotas.js';
import { ackPendingLimit, codeOf, isFull, NoRoom, storeFull } from '../storage/refusals.js';
import { storageOf } from '../storage/storage.js';
import { subjects } from '../subjects.js';
import { requestsOf } from './requests.js';
import { sealingOf } from './sealing.js';
import { until } from './store.js';
import { writerOf } from './stream-writer.js';
import { jetstreamOf, managerOf, STORE_TIMEOUT_MS } from './streams.js';

const STREAM = 'skillmesh_queue';
const CONSUMER = 'routers';

/** One agent may have half of them. */
const MOST_QUEUED = 200_000;
/** The name under which an agent's items are counted. */
const ITEMS = `${STREAM}.items`;

/** An item goes to another router when its holder has been silent this long. */
const ACK_WAIT_MS = 8000;
const STILL_WORKING_MS = 2000;

const MOST_AT_ONCE = 512;
/** The NATS client's own limit for a pull that is limited in bytes. */
const MOST_A_PULL = 100;

/** Of the large items that a router works on. One that finds no room comes again after the pause. */
const MOST_LARGE_BYTES = 96 * 2 ** 20;
const NO_ROOM_PAUSE_MS = 4000;

/** The server ends a pull with a status once it has given all the items or bytes that were asked for. */
const isPullComplete = (error: unknown) =>
  /exceeds maxbytes|batch completed/.test(messageOf(error));

const tooMany = (message: string) => failure('OVERLOADED', message, { retry_after_ms: 10_000 });

/** Resolves to the milliseconds after which the item is to come again, or to nothing if it is done. */
export type Work<Item> = (item: Item, deliveries: number) => Promise<number | undefined>;

/** Items that outlive every process, and that some router works on at least once. */
export class WorkQueue<Item> {
  readonly #working = new OpenMap<JsMsg, Promise<void>>();
  readonly #large = new Window(MOST_LARGE_BYTES);
  #pull: ConsumerMessages | undefined;
  #pulling: Promise<void> | undefined;
  #timer: NodeJS.Timeout | undefined;
  #closed = false;
  /** Set while the next pull waits for room. */
  #onRoom: (() => void) | undefined;

  #mostQueued = MOST_QUEUED;
  readonly #meter: Meter;

  constructor(private readonly bus: Bus) {
    this.#meter = quotasOf(bus).meter(STREAM);
    quotasOf(bus).usage.lifetimes.set(ITEMS, () => this.#meter.lifetimeMs);
  }

  async open(): Promise<void> {
    const { config, state } = await storageOf(this.bus).open(STREAM, {
      subjects: [subjects.jobQueue],
      retention: RetentionPolicy.Workqueue,
      discard: DiscardPolicy.New,
      max_msgs: MOST_QUEUED,
    });

    const { consumers, streams } = await managerOf(this.bus);
    const known = await consumers.info(STREAM, CONSUMER).catch((error) => {
      if (codeOf(error) !== JetStreamApiCodes.ConsumerNotFound) throw error;
    });

    async function setConsumer(max_ack_pending: number) {
      const config = { ack_policy: AckPolicy.Explicit, ack_wait: nanos(ACK_WAIT_MS) };

      if (!known)
        await consumers.add(STREAM, { durable_name: CONSUMER, ...config, max_ack_pending });
      else if (known.config.max_ack_pending !== max_ack_pending)
        await consumers.update(STREAM, CONSUMER, { max_ack_pending });
    }

    // An item that waits stays unacknowledged. Items beyond `max_ack_pending` would never be
    // delivered while it does, so the queue takes no more than that.
    let max_msgs = MOST_QUEUED;
    for (;;) {
      try {
        await setConsumer(max_msgs);
        break;
      } catch (error) {
        const limit = ackPendingLimit(error);
        if (!limit || limit >= max_msgs) throw error;
        max_msgs = limit;
      }
    }
    this.#mostQueued = max_msgs;

    // A lower limit would drop the items that exceed it.
    if (config.max_msgs < max_msgs || (config.max_msgs > max_msgs && state.messages < max_msgs / 2))
      await streams.update(STREAM, { max_msgs });
  }

  /**
   * `unsure` means that it may or may not be stored, and a failure that there is no room. The last
   * argument is as for a `Store`.
   */
  async add(
    id: string,
    item: Item,
    deadline: number,
    { agent, isUnderWay = agent === undefined }: { agent?: string; isUnderWay?: boolean } = {},
  ): Promise<'stored' | 'unsure' | Failure> {
    const body = sealingOf(this.bus).toBody(STREAM, subjects.jobQueue, toJson(item));
    let booking: Booking;

    try {
      const bytes = bytesOf(subjects.jobQueue, body);
      if (agent && !isUnderWay) await this.#checkCount(agent);
      const headroom = bytes > SMALL_BYTES ? 'large' : 'small';
      booking = await this.#meter.book(agent, bytes, undefined, isUnderWay ? headroom : 'new');
    } catch (error) {
      if (error instanceof NoRoom) return error.failure;
      throw error;
    }

    const headers = `${chargeHeader(booking.charge)}Nats-Msg-Id: ${id}\r\n`;
    let isUnsure = false;
    let isDuplicate = false;
    this.#count(booking.charge, 1);

    const added = await until(deadline, async () => {
      try {
        const write = { subject: subjects.jobQueue, body, headers };
        const { duplicate = false } = await writerOf(this.bus, STREAM).write(write);
        isDuplicate = duplicate && !isUnsure;
        return 'stored' as const;
      } catch (error) {
        isUnsure ||= !isFull(error);
        return isFull(error) ? this.#full(error) : undefined;
      }
    });

    if (added === 'stored' && !isDuplicate) {
      booking.confirm();
    } else {
      booking.cancel();
      this.#count(booking.charge, -1);
    }
    return added === undefined || (added !== 'stored' && isUnsure) ? 'unsure' : added;
  }

  consume(work: Work<Item>): void {
    this.#pulling = this.#keepPulling(work);

    this.#timer = setInterval(() => {
      for (const [message] of this.#working.entries()) message.working();
    }, STILL_WORKING_MS);
  }

  /** Takes no more, and finishes what it has. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#pull?.stop();

    await Promise.race([this.#pulling, delay(STORE_TIMEOUT_MS, undefined, { ref: false })]);
    await Promise.all(this.#working.entries().map(([, handled]) => handled));
    clearInterval(this.#timer);
  }

  #count(charge: Charge | undefined, items: number): void {
    if (charge) quotasOf(this.bus).usage.of(charge.agent).add(ITEMS, charge.period, items);
  }

  async #checkCount(agent: string): Promise<void> {
    const [usage, storage] = [quotasOf(this.bus).usage.of(agent), storageOf(this.bus)];
    const most = Math.ceil(this.#mostQueued / 2);
    if (usage.total(ITEMS) < most) return;

    const [info] = await Promise.all([storage.look(STREAM).catch(() => {}), usage.sync()]);
    if (Math.min(usage.total(ITEMS), info?.state.messages ?? Infinity) < most) return;

    const failure = tooMany(`The queue is full for ${agent}; it holds ${most} jobs of one agent.`);
    throw new NoRoom(storage.refused({ store: STREAM, agent, failure }));
  }

  #full(error: unknown): Failure {
    const failure = /maximum messages/.test(messageOf(error))
      ? tooMany(`The queue is full; it holds ${this.#mostQueued} jobs.`)
      : storeFull(STREAM);
    return storageOf(this.bus).refused({ store: STREAM, failure });
  }

  async #keepPulling(work: Work<Item>): Promise<void> {
    while (!this.#closed) {
      try {
        if (!this.bus.connected) throw new Error('not connected');
        const consumer = await jetstreamOf(this.bus).consumers.get(STREAM, CONSUMER);

        // An empty pull may mean that the consumer was deleted, so it is then looked up again.
        for (let pulled = 1; pulled > 0 && !this.#closed; ) {
          while (this.#working.size > MOST_AT_ONCE - MOST_A_PULL)
            await new Promise<void>((resolve) => (this.#onRoom = resolve));

          pulled = await this.#pullOnce(consumer, work);
        }
      } catch {
        await delay(250);
        if (this.bus.connected && !this.#closed) await this.open().catch(() => {});
      }
    }
  }

  /** Resolves to how many items came. */
  async #pullOnce(consumer: Consumer, work: Work<Item>): Promise<number> {
    // An item as large as a message may be must fit, with its subject and headers.
    const max_bytes = Math.max(this.bus.maxPayload, UNREAD_BYTES) + LARGE_BYTES;
    this.#pull = await consumer.fetch({ max_bytes, expires: 2000 });
    let pulled = 0;

    try {
      for await (const message of this.#pull) {
        const handled = this.#handle(message, work).finally(() => {
          this.#working.delete(message);
          this.#onRoom?.();
        });
        this.#working.set(message, handled);

        // A server before 2.10 does not say that the pull is complete, and it would last until it expires.
        if (++pulled === MOST_A_PULL) break;
      }
    } catch (error) {
      if (pulled === 0 || !isPullComplete(error)) throw error;
    }
    return pulled;
  }

  async #handle(message: JsMsg, work: Work<Item>): Promise<void> {
    const bytes = message.data.length;
    const release = bytes < LARGE_BYTES ? () => {} : this.#large.tryTake(bytes);

    try {
      if (!release) return message.nak(Math.ceil(NO_ROOM_PAUSE_MS * (0.5 + Math.random())));

      const text = sealingOf(this.bus).toText(STREAM, message.subject, message.data);
      const againInMs = this.#closed ? 1 : await work(parseJson(text), message.info.deliveryCount);

      if (againInMs !== undefined) return message.nak(againInMs);

      const footprint = footprintOf(message.subject, message.data, message.headers);
      await requestsOf(this.bus).endOfTurn();
      message.ack();
      this.#meter.release(footprint);
      this.#count(footprint.charge, -1);
    } catch {
      // The item is not acknowledged, so the server delivers it again.
    } finally {
      release?.();
    }
  }
}
