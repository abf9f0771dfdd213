import { createReadStream } from 'node:fs';
import { join } from 'node:path';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect } from '@nats-io/transport-node';
import type { MeshEvent } from '../../dist/index.js';
import type { Setting, Tally } from './contender.js';

const COMPLETED = 'skill.events.call.completed.';
const SUCCESSES = /^skill_execution_total\{.*status="success".*\} (\S+)$/gm;

function logLines(file: string): Tally {
  let start = 0;
  let unfinished = '';
  let count = 0;

  return async () => {
    // In latin1 a character is a byte, so `start` can follow the text.
    for await (const chunk of createReadStream(file, { start, encoding: 'latin1' })) {
      const lines = `${unfinished}${chunk}`.split('\n');
      start += chunk.length;
      unfinished = lines.pop() ?? '';
      count += lines.filter((line) => line.includes('"msg":"skill_executed"')).length;
    }
    return count;
  };
}

function metricCounts(metricsUrl: string): Tally {
  return async () => {
    const page = await (await fetch(metricsUrl)).text();
    return [...page.matchAll(SUCCESSES)].reduce((sum, [, count]) => sum + Number(count), 0);
  };
}

function storedEvents(server: string): Tally {
  let seq = 1;
  let count = 0;

  return async () => {
    const nats = await connect({ servers: server });

    try {
      const { streams } = await jetstreamManager(nats);
      const stream = await streams.find('skill.events.>');
      const { last_seq } = (await streams.info(stream)).state;

      for (; seq <= last_seq; seq++) {
        const message = await streams.getMessage(stream, { seq });
        const events = message?.subject.startsWith(COMPLETED) ? message.json<MeshEvent[]>() : [];
        count += events.filter(({ type }) => type === 'call.completed').length;
      }
      return count;
    } finally {
      await nats.close();
    }
  };
}

/** Reads the records where an operator would. The log and the stream are each read only once. */
export const meshTallies = ({ server, folder, addresses }: Setting): Record<string, Tally> => ({
  'log lines': logLines(join(folder, 'router.log')),
  'metric counts': metricCounts(`${addresses.router}/metrics`),
  'stored events': storedEvents(server),
});
