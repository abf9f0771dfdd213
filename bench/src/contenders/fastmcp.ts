import type { Contender } from '../contender.js';
import { python, pythonAgent, pythonFile } from '../python.js';
import { freePort } from '../servers/free-port.js';
import { startServerProcess } from '../servers/server-process.js';

export default {
  async server(folder, signal) {
    const port = await freePort();
    const command = [python(), pythonFile('fastmcp_server.py'), `${port}`];

    const readyText = 'Uvicorn running';
    const running = await startServerProcess({ command, folder, readyText, signal });
    return { ...running, url: `http://127.0.0.1:${port}/mcp` };
  },

  services: {},
  agent: async ({ server }) => pythonAgent('fastmcp', server),
} satisfies Contender;
