// What differs between a file of skills in Python and one in TypeScript or JavaScript.
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { withIsolation } from '../code/isolation.js';
import type { CodeFile } from '../code/load-code.js';
import { withRoundNumbers } from '../code/round-numbers.js';
import type { Host, HostServices } from '../host.js';
import { checkWritten } from '../hosting/definitions.js';
import type { Workers } from '../processes/pool.js';
import { processHost } from '../processes/process-host.js';
import { isPython } from '../processes/python.js';
import { Quarantine } from '../processes/quarantine.js';
import { mayDefineSkills } from './defines-skills.js';
import { hasPythonSkillsName, withoutExtension } from './names.js';
import { usesSkill } from './uses-skill.js';

interface Language {
  /** Whether its code can run in the runner's own process. */
  isNative: boolean;
  /** A helper, a script or generated code may have the name that a search looks for, and must not be run. */
  mayRun(file: string, onFile: (file: string) => void): Promise<boolean>;
  /** What to write, if a file that has no skills was meant to. */
  remedyForNone(file: string): Promise<string | false>;
  /** Finishes a manifest that the file's process has reported. */
  complete(reported: Manifest): Outcome<Manifest>;
  /** Hosts a skill in its `share` of the file's process. */
  host(manifest: Manifest, code: CodeFile, services: HostServices, share: Workers): Host;
}

const javascript: Language = {
  isNative: true,
  mayRun: async (file, onFile) =>
    withoutExtension(basename(file)) !== 'skills' || mayDefineSkills(file, onFile),
  remedyForNone: async (file) =>
    (await readFile(file, 'utf8')).includes('defineSkill') &&
    'it exports no skill; write export const name = defineSkill({ … })',
  complete: (data) => ({ ok: true, data }),
  host: (...parts) => withRoundNumbers(processHost(...parts)),
};

const python: Language = {
  isNative: false,
  mayRun: async (file, onFile) => !hasPythonSkillsName(basename(file)) || usesSkill(file, onFile),
  remedyForNone: async (file) =>
    (!hasPythonSkillsName(basename(file)) ||
      /@(\w+\.)?skill\b/.test(await readFile(file, 'utf8'))) &&
    'it has no skill; put @skill on a function at the top level of the file',
  complete: (written) =>
    checkWritten(written, ({ workflow }) => [
      workflow && 'it has both a function and a workflow; keep one',
    ]),
  host(manifest, code, services, share) {
    const quarantine = new Quarantine();
    const shared = processHost(manifest, code, services, share, (run) => quarantine.suspect(run));
    return quarantine.around(withIsolation(shared, code, services));
  },
};

export const languageOf = (file: string): Language => (isPython(file) ? python : javascript);
