import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { natsServerBinary } from '../../../dist/bus/local-server/index.js';
import { messageOf } from '../../../dist/contracts/errors.js';
import { type Act, play, type Run } from './act.js';
import { killAll } from './child.js';
import { Cluster } from './cluster.js';
import { Dice } from './dice.js';
import { FAULTS, type Fault } from './faults.js';
import { readFlags } from './flags.js';
import { ledgerWriter, readLedger } from './ledger.js';
import { Mesh } from './mesh.js';
import { connectToEach, registryFlaw } from './registry.js';
import { actRow, HEADING, verdict } from './report.js';
import { loadWork } from './work.js';

const flags = readFlags();
const folder = mkdtempSync(join(tmpdir(), 'skillmesh-chaos-'));
const ledgerFile = join(folder, 'ledger.jsonl');

async function setUp(): Promise<Run> {
  writeFileSync(ledgerFile, '');
  const works = await loadWork();
  const record = ledgerWriter(ledgerFile, '');
  const skills = works.flatMap((work) => work.skills(record)).map((it) => `${it.manifest.name}`);

  const cluster = await Cluster.open(await natsServerBinary(), folder);
  const mesh = new Mesh(cluster, { folder, ledgerFile, without: flags.without });
  const roles = ['router', 'router', 'runner', 'runner', 'runner'] as const;
  await Promise.all(roles.map((role) => mesh.start(role)));

  const flaw = await registryFlaw(mesh, skills);
  if (flaw) throw new Error(`The mesh did not come up: ${flaw}.`);

  const load = { works, clients: await connectToEach(mesh), rate: flags.rate };
  return { mesh, load, skills, dice: new Dice(flags.seed) };
}

async function chaos(): Promise<boolean> {
  const run = await setUp();
  const acts: Act[] = [];
  const tasks = () => acts.flatMap((act) => act.tasks);

  console.log(HEADING);
  for (let round = 1; tasks().length < flags.tasks; round++) {
    for (const name of flags.faults) {
      const act = await play(run, `${name}.${round}`, FAULTS[name] as Fault);
      acts.push(act);
      console.log(actRow(act));
    }
  }

  const avoidWithinMs = flags.avoidWithin * 1000;
  const { passed, text } = verdict({ acts, receiptsOf: readLedger(ledgerFile), avoidWithinMs });
  console.log(`\n${actRow({ name: 'all', tasks: tasks() })}\n\n${text}`);
  return passed;
}

process.on('exit', (code) => {
  killAll();
  if (code === 0) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  else console.error(`\nThe logs and the ledger are in ${folder}`);
});
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

const passed = await chaos().catch((error) => console.error(messageOf(error)));
process.exit(passed ? 0 : 1);
