import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { DEFAULT_MODEL } from '../../../dist/router/selection/models/model.js';
import { openModel } from '../../../dist/router/selection/models/open-model.js';
import { describeEnvironment } from '../environment.js';
import { runProgram } from '../program.js';
import { environmentText } from '../text.js';
import { measureQuality, type Quality } from './quality.js';
import { remembered } from './remembered.js';
import { readSet, SETS } from './sets.js';
import { measureSpeed } from './speed.js';
import { qualityText, speedText } from './text.js';

interface Flags {
  only?: 'quality' | 'speed';
  lines?: 'odd' | 'even';
  threshold?: number;
  bodies: boolean;
  embeddingModel: string;
  embeddingUrl?: string;
  cache?: string;
  json?: boolean;
}

const command = new Command('npm run bench:routing --')
  .description('Measures skill.find on public sets, beside plain minisearch and plain embeddings.')
  .argument('[folder]', 'holds SET/skills.jsonl and SET/queries.jsonl', '../shared/data/routing')
  .addOption(new Option('--only <part>', 'leave out the other').choices(['quality', 'speed']))
  .addOption(new Option('--lines <half>', 'score only these queries').choices(['odd', 'even']))
  .option('--threshold <score>', 'in place of the default', Number)
  .option('--no-bodies', "leave out Agent Skills' instructions")
  .option('--embedding-model <name>', 'as for a router', DEFAULT_MODEL)
  .option('--embedding-url <url>', 'as for a router')
  .option('--cache <file>', 'keep the vectors here between runs; speed never uses them')
  .option('--json', 'print JSON')
  .parse();

const [folder] = command.processedArgs as [string];
const { only, lines, threshold, bodies, embeddingModel, embeddingUrl, cache, json } =
  command.opts<Flags>();

const sets = SETS.filter((it) => existsSync(join(folder, it.name))).map((it) =>
  readSet(folder, it, bodies),
);
const [largest] = sets.toSorted((a, b) => b.skills.length - a.skills.length);
if (!largest) command.error(`${folder} holds none of ${SETS.map((it) => it.name).join(', ')}.`);

const apiKey = process.env.SKILLMESH_EMBEDDING_API_KEY;
const model = openModel({ model: embeddingModel, url: embeddingUrl, apiKey });

async function measure(signal: AbortSignal) {
  const environment = await describeEnvironment();
  await model.load();

  const { embed, save } = remembered(model, cache);
  const counts = (index: number) => !lines || index % 2 === (lines === 'odd' ? 0 : 1);
  const quality: Quality[] = [];

  for (const set of only === 'speed' ? [] : sets) {
    signal.throwIfAborted();
    console.error(`Ranking ${set.name}…`);
    quality.push(await measureQuality(set, { embed, counts, routing: { threshold } }));
    save();
  }
  if (!json && quality.length > 0) console.log(`${qualityText(quality)}\n`);

  if (only !== 'quality') console.error(`Timing a mesh with the skills of ${largest?.name}…`);
  const flags = [
    '--embedding-model',
    embeddingModel,
    ...(embeddingUrl ? ['--embedding-url', embeddingUrl] : []),
  ];
  const speed =
    only !== 'quality' && largest ? await measureSpeed(largest, model, flags, signal) : undefined;

  const data = [...new Set(sets.map((it) => it.source))];
  const conditions = `${environmentText(environment)}\nModel:    ${model.id}\nData:     ${data.join('; ')}`;

  if (json) {
    console.log(JSON.stringify({ ...environment, model: model.id, data, quality, speed }, null, 2));
  } else {
    console.log(speed ? `${speedText(speed)}\n\n${conditions}` : conditions);
  }
}

await runProgram((signal) => measure(signal).finally(() => model.close()));
