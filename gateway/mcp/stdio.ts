import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { type McpOptions, McpService } from './service.js';
import { StdioTransport } from './stdio-transport.js';

/** Serves the client that started this process. `ended` resolves when it hangs up. */
export function overStdio(options: McpOptions) {
  const service = new McpService(options);
  const ended = new Promise<void>((resolve) =>
    process.stdin.once('end', resolve).once('close', resolve),
  );
  const handle = serveStdio(() => service.listeningServer(undefined), {
    transport: new StdioTransport(),
    onerror: service.onError,
  });

  return {
    ended,
    async close() {
      await service.close();
      await handle.close();
    },
  };
}
