import { messageOf } from '../../contracts/errors.js';
import type { Logger } from '../../platform/logger.js';
import { type Entry, isSwitchedOff, readEntry } from './file/entry.js';
import { readServerFile, type WrittenServer } from './file/server-file.js';
import { SkillNames } from './names.js';
import type { ServerNeeds } from './needs.js';
import { Tools } from './tools.js';

async function entriesOf(written: WrittenServer[]) {
  const entries: Entry[] = [];
  const faults: { name: string; cause: string }[] = [];

  for (const server of written) {
    try {
      entries.push(await readEntry(server));
    } catch (error) {
      const { file, name } = server;
      faults.push({ name, cause: `${file}: ${name}: ${messageOf(error)}` });
    }
  }
  return { entries, faults };
}

const logFor = (server: string, log: Logger) => log.child({ mcp_server: server });

function start(entry: Entry, names: SkillNames, services: ServerNeeds) {
  const log = logFor(entry.name, services.log);

  if (entry.ignored[0]) log.warn({ fields: entry.ignored.join(', ') }, 'mcp_fields_ignored');
  return new Tools(entry, names, { ...services, log });
}

/**
 * Reads the file, or throws. The result puts its servers' tools on the mesh: a server that is broken
 * is named in the log, and stops no other.
 */
export async function serversIn(file: string) {
  const written = (await readServerFile(file)).filter((it) => !isSwitchedOff(it));
  const { entries, faults } = await entriesOf(written);
  const names = new SkillNames(
    written.map((it) => it.name),
    entries,
  );

  return (services: ServerNeeds) => {
    for (const { name, cause } of faults) {
      logFor(name, services.log).error(
        { error_code: 'MANIFEST_INVALID', cause },
        'mcp_server_rejected',
      );
    }

    const hosted = entries.map((it) => start(it, names, services));
    if (hosted.length === 0) services.log.warn({ file }, 'no_mcp_servers_found');

    return {
      started: Promise.all(hosted.map((it) => it.started())),
      stopRestarting() {
        for (const { server } of hosted) server.stopRestarting();
      },
      close: () => Promise.all(hosted.map((it) => it.close())),
    };
  };
}
