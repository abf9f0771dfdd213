import { once } from 'node:events';
import type { Command } from 'commander';
import { type ConnectionFlags, withBus, withServerFlags } from '../flags/connection.js';
import { moment, several, skillName } from '../flags/values.js';
import { type JsonFlag, note, print, printJson } from '../output/output.js';

interface Flags extends ConnectionFlags, JsonFlag {
  since?: Date;
  follow: boolean;
  skill?: string;
  type?: string[];
  trace?: string;
  user?: string;
}

export function tail(program: Command): void {
  withServerFlags(program.command('tail'))
    .description("follow the mesh's events")
    .option('--since <when>', 'replay first, from 15m ago or from a time', moment)
    .option('--no-follow', 'end after the stored events')
    .option('--skill <name>', 'only events about this skill', skillName)
    .option(
      '--type <type>',
      'only these types, such as call.failed, or runner for a group',
      several,
    )
    .option('--trace <id>', 'only events of this trace')
    .option('--user <id>', 'only events of requests for this user')
    .option('--json', 'print JSON Lines, as it does in a pipe')
    .action(run);
}

async function typesMeant(wanted: string[], command: Command): Promise<string[]> {
  const { EVENT_TYPES } = await import('../../contracts/messages/events.js');

  return wanted.flatMap((text) => {
    const group = `${text.replace(/\.[*>]$/, '')}.`;
    const types = EVENT_TYPES.filter((type) => `${type}.`.startsWith(group));
    if (types.length > 0) return types;

    return command.error(`error: ${text} is none of the types ${EVENT_TYPES.join(', ')}.`);
  });
}

async function run(flags: Flags, command: Command): Promise<void> {
  const { readEvents } = await import('../../bus/events/reader.js');
  const { eventText } = await import('../output/event-text.js');

  const { follow, skill, trace, user, since = follow ? undefined : new Date(0) } = flags;
  const types = flags.type && (await typesMeant(flags.type, command));
  const asJson = flags.json || !process.stdout.isTTY;

  const onStart = () => follow && note('Following events. Ctrl-C stops it.');

  await withBus(flags, async (bus) => {
    for await (const event of readEvents(bus, { since, follow, skill, onStart })) {
      if (types && !types.includes(event.type)) continue;
      if (trace && !('trace_id' in event && event.trace_id === trace)) continue;
      if (user && !('user' in event && event.user === user)) continue;

      const hasRoom = asJson ? printJson(event) : print(eventText(event));
      if (!hasRoom) await once(process.stdout, 'drain');
    }
  });
}
