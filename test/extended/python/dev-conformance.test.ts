import { dirname } from 'node:path';
import { probeSkillsFile, runnerOn } from '../../conformance/kind.js';
import { conformance } from '../../conformance/suite.js';
import { withVenv } from './dev-project.js';

conformance({
  name: 'a Python file under the Node runner',
  hasCode: true,
  host: (manifest, mesh) =>
    runnerOn(mesh, { dirs: [withVenv(dirname(probeSkillsFile(manifest)))] }),
});
