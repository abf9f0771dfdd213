import { type Command, CommanderError } from 'commander';
import { parse } from 'shell-quote';
import { COMMANDS } from '../../../dist/cli/commands/index.js';
import { CommandWithSettings } from '../../../dist/cli/flags/settings.js';
import manifest from '../../../package.json' with { type: 'json' };

export const linesOf = (script: string): string[] =>
  script
    .replaceAll('\\\n', '')
    .split('\n')
    .filter((line) => !/^\s*(#|$)/.test(line));

/** The words after `skillmesh`, up to a pipe, a redirection or a comment. */
function argumentsOf(line: string): string[] | undefined {
  // `python -m skillmesh` is another program.
  if (!/(^|\s)(?<!-m )skillmesh\s/.test(line)) return;

  const words = parse(line).map((word) => (word.op === 'glob' ? word.pattern : word));
  const after = words.slice(words.indexOf('skillmesh') + 1);
  const end = after.findIndex((word) => typeof word !== 'string');

  if (words.includes('skillmesh')) return end < 0 ? after : after.slice(0, end);
}

function disarm(command: Command): void {
  if (command.commands.length === 0) command.action(() => {});
  command.commands.forEach(disarm);
}

/** What the real definitions of the commands, or package.json, have against a line. It runs nothing. */
export function complaintAbout(line: string, { whole = true } = {}): string | undefined {
  const script = line.match(/\bnpm run (?:--silent )?([\w:-]+)/)?.[1];
  if (script && !(script in manifest.scripts)) return `${line}: there is no script ${script}`;

  const args = argumentsOf(line);
  if (!args) return;

  const program = new CommandWithSettings('skillmesh')
    .enablePositionalOptions()
    .configureOutput({ writeOut: () => {}, writeErr: () => {} })
    .exitOverride();
  for (const addTo of COMMANDS) addTo(program);
  disarm(program);

  try {
    program.parse(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) throw error;

    // A sentence may name a command without its arguments, or with NAME for one.
    const isMistake = whole || /unknown(Command|Option)/.test(error.code);
    if (isMistake && error.exitCode !== 0) return `${line}: ${error.message}`;
  }
}
