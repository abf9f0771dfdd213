/** The program of every measured Node process. It plays one role of one contender. */
import { type Call, loadContender, type Setting } from './contender.js';
import { applyLoad, type Load } from './load.js';

export interface Part {
  contender: string;
  /** `agent`, or the name of a service. */
  role: string;
  setting: Setting;
}

export type Order = { play: Part } | { load: Load };
export type Reply = { result?: unknown; error?: string };

let call: Call = () => Promise.reject(new Error('Only an agent makes calls.'));

async function play({ contender, role, setting }: Part): Promise<string | undefined> {
  const { services, agent } = await loadContender(contender);
  if (role !== 'agent') return services[role]?.(setting);

  call = await agent(setting);
  return undefined;
}

const reply = (message: Reply) => process.send?.(message);

process.on('message', (order: Order) => {
  const work = 'play' in order ? play(order.play) : applyLoad(call, order.load);

  work.then(
    (result) => reply({ result }),
    (error) => reply({ error: String(error) }),
  );
});

// The channel closes however the parent ends, SIGKILL included. Exiting writes the CPU profile.
process.on('disconnect', () => process.exit());
