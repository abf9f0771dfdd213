import { setTimeout as delay } from 'node:timers/promises';
import { connect } from '@nats-io/transport-node';
import type { Rig } from '../rig.js';
import { change, type Experiment, withMeshes } from './finding.js';

const LISTEN_SECONDS = 5;

const SHAPES = [
  { skills: 500, runners: 10, called: 1 },
  { skills: 5000, runners: 100, called: 1 },
];

async function heartbeatBytes({ url }: Rig): Promise<number> {
  const nats = await connect({ servers: url });
  let bytes = 0;

  nats.subscribe('skill.heartbeat.>', {
    callback(_, { data }) {
      bytes += data.length;
    },
  });
  await delay(LISTEN_SECONDS * 1000);
  await nats.close();

  return bytes / LISTEN_SECONDS;
}

/** What must grow no faster than the mesh. Linear is 10×, and the bound leaves a tenth for noise. */
export const growth: Experiment = (options) =>
  withMeshes(SHAPES, options, async (...rigs) => {
    const figures: Record<string, (rig: Rig) => number | Promise<number>> = {
      'seconds until all are registered': (rig) => (rig.startMs.runner ?? 0) / 1000,
      'heartbeat bytes a second': heartbeatBytes,
      "the router's MB": (rig) => rig.megabytes('router'),
      "the runners' MB": (rig) => rig.megabytes('runner'),
    };

    const findings = [];
    for (const [name, figure] of Object.entries(figures)) {
      const what = `500 skills on 10 runners → 5,000 on 100: ${name}`;
      findings.push(change(what, await Promise.all(rigs.map(figure)), { atMost: 11 }));
    }
    return findings;
  });
