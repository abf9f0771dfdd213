import type { Command } from 'commander';
import { toJson } from '../../util/json-text.js';
import { jsonArgument, skillAndVersion } from '../flags/arguments.js';
import { type ConnectionFlags, withAgentFlags, withClient } from '../flags/connection.js';
import { duration } from '../flags/values.js';
import { fail, type JsonFlag, note, oneLine, print, printJson } from '../output/output.js';

interface Flags extends ConnectionFlags, JsonFlag {
  dryRun?: boolean;
  timeout?: number;
  traceId?: string;
  sessionId?: string;
  taskId?: string;
  idempotencyKey?: string;
  approvalId?: string;
  decisionId?: string;
  async?: boolean;
}

export function call(program: Command): void {
  withAgentFlags(program.command('call'))
    .description('call a skill and print its output')
    .argument('<skill>', 'a name, or name@range')
    .argument('[json]', 'the input, or - to read it from stdin', '{}')
    .option('--dry-run', 'check the input and say what the call would do')
    .option('--timeout <duration>', 'give up after this long, such as 500ms or 30s', duration)
    .option('--trace-id <id>', 'the trace that the call belongs to')
    .option('--session-id <id>', 'the session whose user zone fills bound fields')
    .option('--task-id <id>', 'the task whose zone it reads and writes')
    .option('--idempotency-key <key>', 'names the effect, so that a repeat can be recognised')
    .option('--approval-id <id>', 'the approval that this call was given')
    .option('--decision-id <id>', 'the find that led to this call')
    .option('--async', 'start a job, and print its id')
    .option('--json', 'print the whole answer as one line of JSON')
    .action(run);
}

async function run(name: string, json: string, flags: Flags, command: Command): Promise<void> {
  const { skill, version } = skillAndVersion(name);
  const input = await jsonArgument(json, command);

  const answer = await withClient(flags, (client) =>
    client.invoke(skill, input as object, {
      version,
      dry_run: flags.dryRun,
      timeout_ms: flags.timeout,
      trace_id: flags.traceId,
      session_id: flags.sessionId,
      task_id: flags.taskId,
      idempotency_key: flags.idempotencyKey,
      approval_id: flags.approvalId,
      decision_id: flags.decisionId,
      async: flags.async,
    }),
  );

  for (const { code, message } of flags.json ? [] : (answer.warnings ?? [])) {
    note(`warning: ${oneLine(`${code}: ${message}`)}`);
  }

  for (const { name, actions } of flags.json ? [] : (answer.policies ?? []))
    note(`policy ${name} applies: ${actions.join(', ')}`);

  if (!answer.ok) fail(answer, flags);
  else if (flags.json) printJson(answer);
  else print(toJson(answer.data ?? null, 2));

  if (!answer.ok && !flags.json && answer.call_id) note(`trace_id: ${answer.trace_id}`);
}
