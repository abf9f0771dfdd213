import { Caller } from '../bus/caller.js';
import { type ConnectionOptions, openBus } from '../bus/connection.js';
import { ask } from '../bus/messages.js';
import { subjects } from '../bus/subjects.js';
import type { Invocation, ListRequest, SkillPage } from '../contracts/agent-messages.js';
import type { Answer, Outcome } from '../contracts/answer.js';
import { SetupError } from '../contracts/errors.js';
import type { Manifest } from '../contracts/manifest.js';
import { TOKEN } from '../contracts/names.js';
import { Invoker } from './invoker.js';

export interface ConnectOptions extends ConnectionOptions {
  /** The name that events show for this agent's calls. Default: `anonymous`. */
  agent?: string;
}

export type InvokeOptions = Omit<Invocation, 'skill' | 'input' | 'id'>;

/** The input and output of each skill, by name. */
export type SkillTypes = Record<string, { input: object; output: unknown }>;

/** No method rejects for a coded failure: look at `ok`. */
export interface Client<Skills extends SkillTypes = SkillTypes> {
  invoke<Name extends keyof Skills & string>(
    skill: Name,
    input: Skills[Name]['input'],
    options?: InvokeOptions,
  ): Promise<Answer<Skills[Name]['output']>>;

  /** One page of skills. Pass its `cursor`, if it has one, to get the next. */
  list(request?: ListRequest): Promise<Outcome<SkillPage>>;

  describe(skill: string, options?: { version?: string }): Promise<Outcome<Manifest>>;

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

  const describe: Client['describe'] = (skill, { version } = {}) =>
    ask(bus, subjects.agent('describe', agent), { skill, version });

  const invoker = new Invoker(new Caller(bus, subjects.agent('invoke', agent)), describe);

  return {
    invoke: (skill, input, options) =>
      invoker.invoke(options ? { ...options, skill, input } : { skill, input }) as Promise<
        Answer<never>
      >,
    list: (request = {}) => ask(bus, subjects.agent('list', agent), request),
    describe,

    async close() {
      await invoker.idle();
      await bus.close();
    },
  };
}
