import { mkdirSync } from 'node:fs';
import { constants } from 'node:os';
import { describeEnvironment } from './environment.js';
import { readFlags } from './flags.js';
import { measure } from './measure.js';
import { buildReport } from './report.js';
import { asText } from './text.js';

const flags = readFlags();
const interrupt = new AbortController();

try {
  if (flags.cpuProf) mkdirSync(flags.cpuProf, { recursive: true });
  const environment = await describeEnvironment();

  // From here on there are processes to stop and files to delete.
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.on(name, () => {
      process.exitCode = 128 + constants.signals[name];
      interrupt.abort();
    });
  }

  const plan = { ...flags, signal: interrupt.signal };
  const report = buildReport(environment, plan, await measure(plan));

  console.log(flags.json ? JSON.stringify(report, null, 2) : asText(report));
  if (flags.cpuProf) console.error(`Profiles are in ${flags.cpuProf}`);
} catch (error) {
  if (!interrupt.signal.aborted) {
    console.error(error instanceof Error ? error.message : error);
    process.exitCode = 1;
  }
}
