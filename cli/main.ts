#!/usr/bin/env node
import { CommanderError } from 'commander';
import { VERSION } from '../bus/package.js';
import { SetupError } from '../contracts/errors.js';
import { printable } from '../contracts/text.js';
import { COMMANDS } from './commands/index.js';
import { exit, FAILED, WRONG_USAGE, watchOutput } from './exit.js';
import { note } from './output.js';
import { CommandWithSettings } from './settings.js';

const program = new CommandWithSettings('skillmesh')
  .description('Runs, calls and watches skills on a NATS mesh.')
  .version(VERSION)
  .addHelpText('afterAll', '\nA flag can also be set in the environment, as SKILLMESH_<FLAG>.')
  .enablePositionalOptions()
  .configureOutput({ outputError: (text, write) => write(printable(text)) })
  .exitOverride();

for (const addTo of COMMANDS) addTo(program);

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
