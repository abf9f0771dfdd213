import type { Bus } from '../bus/connection/connection.js';
import { type Subscription, subscribe } from '../bus/messaging/messages.js';
import { type Handle, type Reply, serve } from '../bus/messaging/serve.js';
import { NoRoom } from '../bus/storage/refusals.js';
import {
  type AgentVerb,
  KEEPALIVE_VERB,
  operatorOf,
  ROUTER_QUEUE,
  senderOf,
  subjects,
} from '../bus/subjects.js';
import type { Outcome } from '../contracts/answer.js';
import { failure, stalled } from '../contracts/errors.js';
import type { Principal } from '../contracts/messages/user.js';
import { ANONYMOUS, TOKEN } from '../contracts/names.js';
import type { Logger } from '../platform/logger.js';
import { isObject } from '../util/json.js';
import type { ChangeRecorder } from './audit/changes.js';
import type { Cancellations } from './cancellations.js';
import type { Keepalives } from './lateness/keepalives.js';
import { TooLate, writeDeadline } from './lateness/late-requests.js';
import { readPrincipal } from './teams/principal.js';

const MOST_OPEN_REQUESTS = 2000;

type Endpoint = (
  body: unknown,
  sender: string,
) => Promise<Outcome | undefined> | Outcome | undefined;

type AgentEndpoint = (body: unknown, principal: Principal) => ReturnType<Endpoint>;

/** An endpoint that must not write after `deadline`, since by then its sender may have given up. */
type TimedEndpoint = (body: unknown, deadline: number, sender: string) => ReturnType<Endpoint>;

type Invoke = (
  body: Outcome,
  sender: string,
  arrivedAt?: number,
  reply?: string,
) => Reply | Promise<Reply>;

const badSender = () =>
  failure('REQUEST_INVALID', 'The name in the subject must be 1 to 64 letters, digits, _ or -.');

const agentSubjects = (verb: AgentVerb) => [subjects.agent(verb), subjects.agent(verb, '*')];

/** Turns the errors that are thrown before anything was written into failures. */
async function orRefusal(work: () => ReturnType<Endpoint>): Promise<Outcome | undefined> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof NoRoom) return error.failure;
    if (error instanceof TooLate) return stalled();
    throw error;
  }
}

/** Puts the router's functions on their subjects. */
export function endpoints(
  bus: Bus,
  log: Logger,
  link: { outOfTouchMs: number },
  changes: ChangeRecorder,
) {
  const subscriptions: Subscription[] = [];
  let nested: Subscription | undefined;

  function answer(on: string[], endpoint: Endpoint, queue?: string, large?: 'requests') {
    let open = 0;

    const handlerFor = (subject: string) => async (body: Outcome) => {
      const sender = subject.startsWith(subjects.admin(''))
        ? operatorOf(subject)
        : senderOf(subject);
      if (!body.ok) return body;
      if (!TOKEN.test(sender)) return badSender();
      if (open >= MOST_OPEN_REQUESTS) return failure('OVERLOADED', 'This router is too busy.');

      open++;
      try {
        return await orRefusal(() => endpoint(body.data, sender));
      } finally {
        open--;
      }
    };

    return serve(bus, log, { subjects: on, queue, large, handlerFor });
  }

  /** For operators and approvers. `record` lets nothing change before it is on the audit record. */
  function onRecord(endpoint: TimedEndpoint, record: ChangeRecorder['ofApprover']): Endpoint {
    return (body, sender) => {
      const deadline = writeDeadline(link);
      const isLate = () => performance.now() >= deadline;
      const carryOut = () =>
        orRefusal(() => (isLate() ? stalled() : endpoint(body, deadline, sender)));

      return isLate() ? stalled() : record({ sender, body, deadline, carryOut });
    };
  }

  return {
    forAgents(verb: AgentVerb, endpoint: AgentEndpoint) {
      const forPrincipal: Endpoint = (body, agent) => {
        const principal = readPrincipal(body, agent);
        return principal.ok ? endpoint(body, principal.data) : principal;
      };
      subscriptions.push(answer(agentSubjects(verb), forPrincipal, ROUTER_QUEUE, 'requests'));
    },

    forApprovers(endpoint: TimedEndpoint) {
      const on = [subjects.approval(), subjects.approval('*')];
      subscriptions.push(answer(on, onRecord(endpoint, changes.ofApprover), ROUTER_QUEUE));
    },

    forOperators(ops: Record<string, TimedEndpoint>) {
      for (const [op, endpoint] of Object.entries(ops)) {
        const recorded = onRecord(endpoint, (order) => changes.ofOperator(op, order));
        subscriptions.push(
          answer([subjects.admin(op), subjects.admin(op, '*')], recorded, ROUTER_QUEUE),
        );
      }
    },

    announcements(endpoint: Endpoint) {
      subscriptions.push(answer([subjects.announce('*')], endpoint, ROUTER_QUEUE));
    },

    /** Every router hears these, and goes on hearing them while it finishes its last calls. */
    heartbeats(endpoint: Endpoint) {
      answer([subjects.heartbeat('*')], endpoint);
    },

    calls(keepalives: Keepalives, cancellations: Cancellations, invoke: Invoke) {
      function handlerFor(subject: string, reply?: string, arrivedAt?: number): Handle {
        const agent = senderOf(subject);
        return TOKEN.test(agent)
          ? (body) => invoke(body, agent, arrivedAt, reply)
          : () => invoke(badSender(), ANONYMOUS);
      }

      const service = {
        subjects: agentSubjects('invoke'),
        queue: ROUTER_QUEUE,
        batches: true,
        large: 'requests' as const,
        wantsKeepalive: (request: unknown) => isObject(request) && request.resend_key !== undefined,
        keepaliveFor: (reply: string) => keepalives.give(reply),
        handlerFor,
      };
      subscriptions.push(serve(bus, log, service));

      // Every router hears these, and goes on hearing them while it finishes its last calls.
      for (const on of agentSubjects(KEEPALIVE_VERB)) {
        subscribe(bus, on, ({ subject, body }) => {
          if (!body.ok) return;

          keepalives.hear(body.data);
          cancellations.hear(body.data, senderOf(subject));
        });
      }
    },

    nestedCalls(routerId: string, invoke: Invoke) {
      const handlerFor = (subject: string) => (body: Outcome) => invoke(body, senderOf(subject));
      nested = serve(bus, log, {
        subjects: [subjects.nested('*', routerId)],
        large: 'requests',
        handlerFor,
      });
    },

    /** Takes no more requests, and answers those that it has. */
    async drain(otherWork: Promise<void>) {
      await Promise.all([otherWork, ...subscriptions.map((subscription) => subscription.close())]);
      // Last, since the calls above may need theirs to finish.
      await nested?.close();
    },
  };
}

export type Endpoints = ReturnType<typeof endpoints>;
