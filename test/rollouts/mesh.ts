import { startRouter, startRunner } from 'skillmesh';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { runCli } from '../support/cli.js';
import { collectEvents, type Events } from '../support/events.js';
import { startMesh, type TestMesh } from '../support/mesh.js';
import { operating } from '../support/rollouts.js';
import { validator } from '../support/schemas.js';
import { skill } from '../support/skills.js';
import { type Json, openWire, type Wire } from '../support/wire.js';

/** One mesh with two routers for a whole file. Each test gets a skill of its own on it. */
export function sharedMesh() {
  let mesh: TestMesh;
  let second: Awaited<ReturnType<typeof startRouter>>;
  let wire: Wire;
  let events: Events;

  beforeAll(async () => {
    mesh = await startMesh({ skills: [skill('idle')] });
    second = await startRouter({ server: mesh.server, log: mesh.log });
    [wire, events] = await Promise.all([openWire(mesh.server), collectEvents(mesh.server)]);
  });

  afterAll(async () => {
    await Promise.all([wire.close(), events.close(), second.close()]);
    await mesh.close();
  });

  async function host(skills: Json[], options = {}) {
    const runner = await startRunner({ server: mesh.server, log: mesh.log, skills, ...options });
    onTestFinished(() => runner.close());
    return runner;
  }

  /** Version 1.0.0 serves, and 1.1.0 is staged. */
  return async function twoVersions(name: string, both: Json = {}, newer: Json = {}) {
    const versions = [skill(name, { version: '1.0.0', ...both })];
    versions.push(skill(name, { version: '1.1.0', ...both, ...newer }));

    const stable = await host([versions[0]]);
    const candidate = await host([versions[1]], { staged: true });
    const operator = operating(wire, name);

    async function admin(op: string, fields: Json = {}) {
      const answer = await operator.admin(op, fields);
      const fits = validator(`admin.${op}-answer`);

      expect(fits(answer) || fits.errors).toBe(true);
      return answer;
    }
    const status = async () => (await admin('status')).data.skills[0];

    const call = (input = {}, options = {}): Promise<Json> => mesh.invoke(name, input, options);
    const calls = (count: number, options = (_n: number) => ({})) =>
      Promise.all(Array.from({ length: count }, (_, n) => call({ n }, options(n))));

    /** Each router that answers for the status has caught up. */
    async function operate(op: string, fields: Json = {}) {
      const answer = await admin(op, fields);
      for (let asked = 0; asked < 12; asked++) await status();
      return answer;
    }

    return {
      ...{ mesh, wire, events, host, versions, stable, candidate, call, calls, status, operate },
      start: (mode: string, fields = {}) => operate(mode, { version: '1.1.0', ...fields }),
      served: async (count = 40) =>
        [...new Set((await calls(count)).map((it) => it.version))].sort(),
      cli: (...args: string[]) => runCli(['rollout', ...args, '--server', mesh.server]),
    };
  };
}
