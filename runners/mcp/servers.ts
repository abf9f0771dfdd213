import { messageOf } from '../../contracts/errors.js';
import { readEntry } from './entry.js';
import type { McpServer } from './server.js';
import { readServerFile, type Written } from './server-file.js';
import { type Services, Tools } from './tools.js';

function start(written: Written, services: Services): McpServer[] {
  const log = services.log.child({ mcp_server: written.name });

  try {
    const entry = readEntry(written);
    if (!entry) return [];

    if (entry.ignored[0]) log.warn({ fields: entry.ignored.join(', ') }, 'mcp_fields_ignored');
    return [new Tools(entry, { ...services, log }).server];
  } catch (error) {
    const cause = `${written.file}: ${written.name}: ${messageOf(error)}`;
    log.error({ error_code: 'MANIFEST_INVALID', cause }, 'mcp_server_rejected');
    return [];
  }
}

/**
 * Reads the file, or throws. The result puts its servers' tools on the mesh: a server that is broken
 * is named in the log, and stops no other.
 */
export async function serversIn(file: string) {
  const written = await readServerFile(file);

  return (services: Services) => {
    const servers = written.flatMap((it) => start(it, services));
    if (servers.length === 0) services.log.warn({ file }, 'no_mcp_servers_found');

    return {
      started: Promise.all(servers.map((it) => it.started)),
      stopRestarting() {
        for (const server of servers) server.stopRestarting();
      },
      close: () => Promise.all(servers.map((it) => it.close())),
    };
  };
}
