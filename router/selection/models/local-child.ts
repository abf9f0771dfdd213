// The program that runs a local model. It answers its parent's messages one by one, in order.

import { join } from 'node:path';
import { env, pipeline } from '@huggingface/transformers';
import envPaths from 'env-paths';
import { messageOf } from '../../../contracts/errors.js';
import { outboundFetch } from '../../../platform/outbound.js';
import type { Reply } from './local-model.js';

const reply = (message: Reply) => process.send?.(message);

// The parent decides when this ends, also after a Ctrl-C that reaches both.
process.on('SIGINT', () => {});
process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

env.cacheDir = join(envPaths('skillmesh', { suffix: '' }).cache, 'models');
env.remoteHost = process.env.HF_ENDPOINT || env.remoteHost;
env.fetch = outboundFetch;

const loading = pipeline('feature-extraction', process.argv[2], {
  dtype: 'q8',
  // One core, which leaves the others to calls.
  session_options: { intraOpNumThreads: 1, interOpNumThreads: 1 },
});

async function answer(texts: string[]): Promise<void> {
  try {
    const extract = await loading;
    const vectors: Float32Array[] = [];

    // One text at a time, since in a batch a quantised model's vector would depend on the other
    // texts.
    for (const text of texts) {
      const { data } = await extract(text, { pooling: 'mean', normalize: true });
      vectors.push(data as Float32Array);
    }
    reply({ vectors });
  } catch (error) {
    reply({ fault: messageOf(error) });
  }
}

let queue: Promise<unknown> = loading.catch(() => {});
process.on('message', (texts: string[]) => (queue = queue.then(() => answer(texts))));
