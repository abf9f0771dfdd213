import type { Contender } from '../contender.js';
import { python, pythonAgent, pythonFile } from '../python.js';
import { startServerProcess } from '../servers/server-process.js';
import mesh from './mesh.js';

/** A Python agent and a Python runner, with the same router between them. */
export default {
  ...mesh,

  services: {
    ...mesh.services,

    async runner({ server, folder }) {
      const run = ['-m', 'skillmesh', 'run', pythonFile('echo_skills.py'), '--server', server];
      const command = [python(), ...run];

      await startServerProcess({ command, folder, readyText: 'runner_started' });
      return undefined;
    },
  },

  agent: async ({ server }) => pythonAgent('mesh', server),
} satisfies Contender;
