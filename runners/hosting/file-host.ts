import type { Manifest } from '../../contracts/manifest/manifest.js';
import { codeHost } from '../code/code-host.js';
import { withIsolation } from '../code/isolation.js';
import { type CodeFile, loadCode } from '../code/load-code.js';
import { withRoundNumbers } from '../code/round-numbers.js';
import type { Host, HostServices } from '../host.js';
import { needsOwnProcess, processHost } from '../processes/process-host.js';
import { isPython } from '../processes/python.js';

/** Hosts code from a file. Node cannot unload a module, so `reloadable` code lives in a process that can be ended. */
export function fileHost(
  manifest: Manifest,
  code: CodeFile,
  services: HostServices,
  reloadable = false,
): Host {
  const host =
    reloadable || needsOwnProcess(manifest, code)
      ? processHost(manifest, code, services)
      : withIsolation(
          codeHost(manifest, () => loadCode(code), services),
          code,
          services,
        );

  return isPython(code.file) ? host : withRoundNumbers(host);
}
