import { type ConnectionOptions, openBus } from '../bus/connection/connection.js';
import { ask } from '../bus/messaging/messages.js';
import { type AgentVerb, subjects } from '../bus/subjects.js';
import type { Answer, Outcome } from '../contracts/answer.js';
import { SetupError } from '../contracts/errors.js';
import type { Manifest } from '../contracts/manifest/manifest.js';
import type {
  DescribeRequest,
  ListRequest,
  SkillPage,
  SkillSummary,
} from '../contracts/messages/agent.js';
import type { Decision } from '../contracts/messages/approval.js';
import type { ContextRequest } from '../contracts/messages/context.js';
import type { Feedback, FindRequest, Lesson, Shortlist } from '../contracts/messages/find.js';
import type { Job } from '../contracts/messages/job.js';
import type { User } from '../contracts/messages/user.js';
import { TOKEN } from '../contracts/names.js';
import type { JsonObject } from '../util/json.js';
import { allSkills } from './all-skills.js';
import { CREDENTIAL_TIMEOUT_MS, type Credentials, credentialsOver } from './credentials.js';
import { type InvokeOptions, Invoker } from './invoker.js';
import type { Asked, AskOptions } from './model/ask.js';
import {
  type Candidates,
  type Offer,
  type OfferFormat,
  type OfferOptions,
  offerOf,
} from './offer/offer.js';
import { RouterClocks } from './router-clocks.js';
import type { ListSkills } from './scope.js';
import { type WaitOptions, waitUntil } from './waiting.js';

export type { InvokeOptions };

export interface ConnectOptions extends ConnectionOptions {
  /** The name that events show for this agent's calls. Default: `anonymous`. */
  agent?: string;
}

export type FindOptions = Omit<FindRequest, 'query'>;

/** The input and output of each skill, by name. */
export type SkillTypes = Record<string, { input: object; output: unknown }>;

/** No method rejects for a coded failure: look at `ok`. */
export interface Client<Skills extends SkillTypes = SkillTypes> {
  /** A client whose every request is for this user. It shares the connection, which its `close` leaves open. */
  onBehalfOf(user: User): Client<Skills>;

  /** Starts a job. A skill whose manifest says `async` starts one whatever the options. */
  invoke<Name extends keyof Skills & string>(
    skill: Name,
    input: Skills[Name]['input'],
    options: InvokeOptions & { async: true },
  ): Promise<Answer<{ job_id: string }>>;

  invoke<Name extends keyof Skills & string>(
    skill: Name,
    input: Skills[Name]['input'],
    options?: InvokeOptions,
  ): Promise<Answer<Skills[Name]['output']>>;

  /** Cancels the calls in flight that have this `cancel_key`. Their answers tell how they ended. */
  cancel(cancelKey: string): void;

  /** The few skills that fit a request, best first. None, if none fits. */
  find(query: string, options?: FindOptions): Promise<Outcome<Shortlist>>;

  /** Says which skill was right for a `find`, or with `helpful: false`, that it was not. */
  feedback(decisionId: string, verdict?: Omit<Feedback, 'decision_id'>): Promise<Outcome<Lesson>>;

  /** Writes what `find` found as a model's tools or prompt, and makes the calls that come back. */
  offer<Format extends OfferFormat>(
    found: Candidates,
    options: OfferOptions<Format>,
  ): Offer<Format>;

  /** Finds skills for a request, lets a model call them, and resolves to its answer. */
  ask(request: string, options?: AskOptions): Promise<Asked>;

  /** One page of skills. Pass its `cursor`, if it has one, to get the next. */
  list(request?: ListRequest): Promise<Outcome<SkillPage>>;

  /** Every skill that this agent can call now. It is kept until the mesh says that it has changed. */
  scope(): Promise<Outcome<readonly SkillSummary[]>>;

  describe(skill: string, options?: Omit<DescribeRequest, 'skill'>): Promise<Outcome<Manifest>>;

  /** Gets, sets or ends one of this agent's zones, and gives the values that it then holds. */
  context(request: ContextRequest): Promise<Outcome<JsonObject>>;

  /** Connects and revokes accounts at the upstreams that skills call. */
  readonly credentials: Credentials;

  /** `wait` resolves when the job is done. */
  job(op: 'get' | 'wait' | 'cancel', jobId: string, options?: WaitOptions): Promise<Outcome<Job>>;

  /** Resolves when a person has decided on an approval, or it has expired. */
  decision(approvalId: string, options?: WaitOptions): Promise<Outcome<Decision>>;

  /** Waits for the calls in flight, then disconnects. */
  close(): Promise<void>;
}

/** Rejects if the server cannot be reached. Once connected, it reconnects for as long as it takes. */
export async function connect<Skills extends SkillTypes = SkillTypes>(
  options: ConnectOptions = {},
): Promise<Client<Skills>> {
  const { agent } = options;
  if (agent !== undefined && !TOKEN.test(agent)) {
    throw new SetupError(
      `An agent's name is 1 to 64 letters, digits, _ or -, not ${JSON.stringify(agent)}.`,
    );
  }

  const bus = await openBus(options, { name: `skillmesh agent ${agent ?? ''}`.trim() });

  const clocks = new RouterClocks();
  const invoker = new Invoker(bus, agent, clocks);
  let closed = false;
  const isClosed = () => closed;

  let scopes: Promise<ListSkills> | undefined;

  async function scopeOf(user: User | undefined) {
    scopes ??= import('./scope.js').then(({ cachedScope }) =>
      cachedScope(bus, (it) => allSkills(clientFor(it))),
    );
    return (await scopes)(user);
  }

  function clientFor(user: User | undefined): Client {
    // It goes after the options, so that none of them can name another user.
    const forUser = user && { on_behalf_of: user };

    const request = <Data>(verb: AgentVerb, body: object, timeoutMs?: number) =>
      ask<Data>(bus, subjects.agent(verb, agent), { ...body, ...forUser }, { timeoutMs });

    /** Stamps the request with its time, so that a delayed write cannot overwrite a newer one. */
    async function context(body: ContextRequest): Promise<Outcome<JsonObject>> {
      const outcome = await request<JsonObject>('context', { ...body, sent_at: clocks.now() });
      return !outcome.ok && clocks.learn(outcome.error) ? context(body) : outcome;
    }

    const client: Client = {
      onBehalfOf(other) {
        // Without this, a missing user would silently give the agent's own, wider rights.
        if (!other?.id) throw new SetupError('onBehalfOf needs a user with an id.');
        return clientFor({ id: other.id, groups: other.groups?.slice() });
      },

      invoke: (skill: string, input: object, options?: InvokeOptions) =>
        invoker.invoke({ ...options, skill, input, ...forUser }) as Promise<Answer<never>>,
      cancel: (cancel_key) => invoker.cancel({ cancel_key, ...forUser }),
      find: (query, options) => request('find', { ...options, query }),
      feedback: (decision_id, verdict) => request('feedback', { ...verdict, decision_id }),
      offer: (found, options) => offerOf(found, options, client),
      ask: async (text, options) =>
        (await import('./model/ask.js')).askModel(client, text, options),
      list: (filter = {}) => request('list', filter),
      scope: () => scopeOf(user),
      describe: (skill, options) => request('describe', { ...options, skill }),
      context,
      credentials: credentialsOver((body) => request('credential', body, CREDENTIAL_TIMEOUT_MS)),

      job(op, job_id, { on_behalf_of, ...options } = {}) {
        const askOnce = (timeout_ms?: number) =>
          request<Job>('job', { op, job_id, timeout_ms, on_behalf_of });
        const isDone = ({ state }: Job) => state === 'done';
        return op === 'wait' ? waitUntil(askOnce, isDone, options, isClosed) : askOnce();
      },

      decision(approval_id, { on_behalf_of, ...options } = {}) {
        const askOnce = (timeout_ms: number) =>
          request<Decision>('decision', { approval_id, timeout_ms, on_behalf_of });
        return waitUntil(askOnce, ({ state }) => state !== 'pending', options, isClosed);
      },

      async close() {
        if (user) return;

        closed = true;
        await invoker.close();
        await bus.close();
      },
    };
    return client;
  }

  return clientFor(undefined) as Client<Skills>;
}
