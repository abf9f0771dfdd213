#!/usr/bin/env node
import { CommanderError } from 'commander';
import { SetupError } from '../contracts/errors.js';
import { VERSION } from '../platform/package.js';
import { takeSecretKey } from '../platform/secret-variable.js';
import { printable } from '../util/text.js';
import { COMMANDS } from './commands/index.js';
import { CommandWithSettings } from './flags/settings.js';
import { note } from './output/output.js';
import { exit, FAILED, WRONG_USAGE, watchOutput } from './process/exit.js';

const program = new CommandWithSettings('skillmesh')
  .description('Runs, calls and watches skills on a NATS mesh.')
  .version(VERSION)
  .addHelpText('afterAll', '\nA flag can also be set in the environment, as SKILLMESH_<FLAG>.')
  .enablePositionalOptions()
  .configureOutput({ outputError: (text, write) => write(printable(text)) })
  .exitOverride();

for (const addTo of COMMANDS) addTo(program);

// A runner may be started from the same environment as a router, and its skills must not see the key.
takeSecretKey();
watchOutput();

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    // Commander has printed the help or the complaint.
    process.exitCode = error.exitCode === 0 ? 0 : WRONG_USAGE;
  } else {
    note(error instanceof SetupError ? error.message : `${(error as Error)?.stack ?? error}`);
    process.exitCode = FAILED;
  }
}

await exit();
