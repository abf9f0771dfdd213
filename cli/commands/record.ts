import type { Command } from 'commander';
import { count } from '../../util/text.js';
import { jsonArgument } from '../flags/arguments.js';
import { type ConnectionFlags, withAgentFlags, withClient } from '../flags/connection.js';
import { token } from '../flags/values.js';
import { type JsonFlag, report } from '../output/output.js';

interface Flags extends ConnectionFlags, JsonFlag {
  name: string;
  callId?: string;
  sessionId?: string;
}

export function record(program: Command): void {
  withAgentFlags(program.command('record'))
    .description('run a workflow for real, and keep the run as a test')
    .argument('<dir>', "the workflow's folder, or FILE#NAME for one in a file of many skills")
    .argument('[json]', 'the input, or - to read it from stdin', '{}')
    .option('--name <name>', 'of the recording, which replaces any that has it', token, 'run')
    .option('--session-id <id>', 'the session whose user zone it reads')
    .option('--call-id <id>', 'run nothing, and keep this earlier call, which had a task_id')
    .option('--json', 'print JSON')
    .action(run);
}

async function run(dir: string, json: string, flags: Flags, command: Command): Promise<void> {
  const { record } = await import('../../authoring/recordings/record.js');
  const { name, callId, sessionId } = flags;

  const input = (await jsonArgument(json, command)) as object;
  const recorded = await withClient(flags, (client) =>
    record(client, dir, name, callId ? { callId } : { input, sessionId }),
  );

  report(recorded, flags, ({ file, steps, error_code = 'success' }) =>
    [
      `Wrote ${file}: ${count(steps, 'call')}, ending in ${error_code}.`,
      'It holds real values, so read it before you commit it.',
    ].join('\n'),
  );
}
