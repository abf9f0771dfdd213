import type { Service } from './bus/service.js';
import { takeSecretKey } from './platform/secret-variable.js';
import { openRouter, type RouterOptions as RoutingOptions } from './router/router.js';
import type { RunnerOptions } from './runners/runner.js';

/** With `dirs` or `skills`, the router also hosts those, and its calls to them skip the server. */
export interface RouterOptions
  extends RoutingOptions,
    Pick<RunnerOptions, 'dirs' | 'skills' | 'capacity' | 'staged'> {}

/** Resolves once the router takes calls. Until NATS is there, it waits. */
export async function startRouter(options: RouterOptions = {}): Promise<Service> {
  const { dirs = [], skills, capacity, staged } = options;
  if (dirs.length === 0 && skills === undefined) return openRouter(options, {});

  // Before any skill is loaded.
  takeSecretKey();
  const { prepareRunner } = await import('./runners/runner.js');
  const runner = await prepareRunner({ dirs, skills, capacity, staged }, {});
  return openRouter(options, { runner });
}
