import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type RunnerOptions, startRunner } from 'skillmesh';
import { skillFiles, tempFolder } from '../support/folders.js';
import type { TestMesh } from '../support/mesh.js';
import type { Json } from '../support/wire.js';

export interface Hosted {
  metricsUrl?: string;
  close(): Promise<unknown>;
}

/** One way to put the probe skill on a mesh. */
export interface Kind {
  name: string;
  /** Whether the runner calls the skill's own `check`, `dryRun`, `setup` and `teardown`. */
  hasCode: boolean;
  /** Its runner lacks the feature `start_by`. */
  startsLate?: boolean;
  host(manifest: Json, mesh: TestMesh): Promise<Hosted>;
}

export const probeSource = (file: string) => readFileSync(join(import.meta.dirname, file), 'utf8');

/** Writes the probe as a Python file of skills, and gives that file's path. */
export function probeSkillsFile(manifest: Json): string {
  const dir = tempFolder({
    'probe_skills.py': probeSource('probe_skills.py'),
    'probe.py': probeSource('probe.py'),
    'manifest.json': JSON.stringify(manifest),
  });
  return join(dir, 'probe_skills.py');
}

export const runnerOn = ({ server, log }: TestMesh, options: RunnerOptions) =>
  startRunner({ server, log, metricsPort: 0, ...options });

export function folderKind(name: string, extension: string, fields = {}, options = {}): Kind {
  const code = probeSource(`probe.${extension}`);

  function host(manifest: Json, mesh: TestMesh) {
    const files = skillFiles('probe', code, { ...manifest, ...fields }, `execute.${extension}`);
    return runnerOn(mesh, { dirs: [tempFolder(files)], ...options });
  }
  return { name, hasCode: true, host };
}
