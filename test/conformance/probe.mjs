// The skill that the suite calls. probe.py is the same in Python.
import { once } from 'node:events';
import { appendFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { SkillError } from 'skillmesh';

let setups = 0;

export const setup = (config) => ({ ...config, setups: ++setups });

export const teardown = (deps) => writeFileSync(deps.farewell_file, deps.secret);

export const check = ({ verdict }) => verdict;

export const dryRun = ({ action }) => ({ summary: `Would ${action}.` });

const actions = {
  echo: ({ value }) => ({ value, debug: 'not in the output schema' }),
  raw: ({ value }) => value,
  write: ({ file }) => appendFileSync(file, 'done\n') ?? {},
  context: (_input, ctx) => ({ value: [ctx.traceId, ctx.idempotencyKey] }),
  deps: (_input, { deps }) => ({ value: [deps.secret, deps.setups] }),
  count: ({ value }, ctx) => ctx.metrics.increment('widgets', Number(value)) ?? {},
  log: ({ value }, ctx) => ctx.log.warn({ count: 3 }, value) ?? {},
  nest: async (_input, ctx) => ({ value: await ctx.invoke('probe', { value: Number.NaN }) }),

  fail({ value: { code, message, ...options } }) {
    throw new SkillError(code, message, { ...options, cause: new Error('the hidden cause') });
  },

  crash() {
    throw new Error('boom\nthe second line');
  },

  async hang({ port }, { signal }) {
    await once(connect({ host: '127.0.0.1', port, signal }), 'close');
  },

  hang_upstream: (input, ctx) => ctx.usage.upstream(actions.hang(input, ctx)),

  async spend({ value }, { usage }) {
    for (const amounts of value) usage.add(amounts);
    await usage.upstream(Promise.reject(new Error('The service is down.')));
  },

  spin() {
    for (const until = Date.now() + 20; Date.now() < until; ) Math.sqrt(until);
    return {};
  },
};

export default (input, ctx) => actions[input.action](input, ctx);
