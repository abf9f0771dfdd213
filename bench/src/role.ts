/** The program of every measured Node process. It plays one role of one contender. */
import { type Call, loadContender, type Setting } from './contender.js';
import { applyFlood, type Flood } from './flood.js';
import { applyLoad, type Load, type OwnLoad } from './load.js';
import type { Shape } from './scale/fleet.js';

export interface Part {
  contender: string;
  shape?: Shape;
  /** `agent`, or the name of a service. */
  role: string;
  setting: Setting;
}

export type Order = { play: Part } | { load: Load } | { flood: Flood };
export type Reply = { result?: unknown; error?: string };

let caller: Call | OwnLoad = () => Promise.reject(new Error('Only an agent makes calls.'));

async function play({ contender, shape, role, setting }: Part): Promise<string | undefined> {
  const { services, agent } = await loadContender(contender, shape);
  if (role !== 'agent') return services[role]?.(setting);

  caller = await agent(setting);
  return undefined;
}

async function obey(order: Order): Promise<unknown> {
  if ('play' in order) return play(order.play);
  if (typeof caller === 'function')
    return 'load' in order ? applyLoad(caller, order.load) : applyFlood(caller, order.flood);

  if ('flood' in order) throw new Error('Only an agent in Node sends a flood.');
  return caller.applyLoad(order.load);
}

const reply = (message: Reply) => process.send?.(message);

process.on('message', (order: Order) => {
  obey(order).then(
    (result) => reply({ result }),
    (error) => reply({ error: String(error) }),
  );
});

// The channel closes however the parent ends, SIGKILL included. Exiting writes the CPU profile.
process.on('disconnect', () => process.exit());
