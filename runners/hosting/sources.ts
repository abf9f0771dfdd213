import { resolve } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { codeHost } from '../code/code-host.js';
import { withIsolation } from '../code/isolation.js';
import { loadCode } from '../code/load-code.js';
import { withRoundNumbers } from '../code/round-numbers.js';
import { readSkillFolder } from '../folders/scan.js';
import type { Host, HostServices } from '../host.js';
import { httpHost } from '../http/http-host.js';
import { needsOwnProcess, processHost } from '../processes/process-host.js';
import { workflowHost } from './workflow-host.js';

/** A skill that has been read, and can be hosted. */
export interface SkillSource {
  /** Where it comes from, for messages. */
  origin: string;
  manifest: Manifest;
  host(services: HostServices): Host;
  /** The same skill under its next number, if the mesh may choose one. */
  renumbered?(): SkillSource;
}

/** Node cannot unload a module, so `reloadable` code lives in a process that can be ended. */
export async function fromFolder(
  dir: string,
  { reloadable = false } = {},
): Promise<Outcome<SkillSource>> {
  const folder = await readSkillFolder(dir);
  if (!folder.ok) return folder;

  const { manifest, codeFile, bundle } = folder.data;
  if (bundle) {
    const { bundleSource } = await import('../agent-skills/source.js');
    return { ok: true, data: bundleSource(bundle) };
  }

  const file = codeFile && resolve(codeFile);

  function host(services: HostServices): Host {
    if (manifest.workflow) return workflowHost(manifest);
    if (!file) return httpHost(manifest, services);

    const hosted =
      reloadable || needsOwnProcess(manifest, file)
        ? processHost(manifest, file, services)
        : withIsolation(
            codeHost(manifest, () => loadCode(file), services),
            file,
            services,
          );
    return file.endsWith('.py') ? hosted : withRoundNumbers(hosted);
  }

  return { ok: true, data: { origin: dir, manifest, host } };
}
