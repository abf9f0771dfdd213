import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { probeSkillsFile } from '../../conformance/kind.js';
import { conformance } from '../../conformance/suite.js';
import { startCli } from '../../support/cli.js';
import { pythonBin } from '../../support/python.js';

conformance({
  name: 'python -m skillmesh run',
  hasCode: true,

  async host(manifest, { server, lines }) {
    const flags = ['--server', server, '--metrics-port', '0'];
    const runner = startCli(['run', probeSkillsFile(manifest), ...flags], {
      program: [join(pythonBin(), 'python'), '-m', 'skillmesh'],
      // No node can be found there.
      env: { PATH: pythonBin() },
    });
    createInterface(runner.child.stderr).on('line', (line) => lines.push(JSON.parse(line)));

    const { metrics_url } = JSON.parse(await runner.waitFor('runner_started'));
    return { metricsUrl: metrics_url, close: () => runner.stop() };
  },
});
