import { resolve } from 'node:path';
import { SetupError } from '../../contracts/errors.js';
import { codeHost } from '../../runners/code/code-host.js';
import { type CodeFile, codeOf, loadCode } from '../../runners/code/load-code.js';
import type { SkillCode, SkillDefinition } from '../../runners/code/skill-code.js';
import { readSkillFolder } from '../../runners/folders/read-folder.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import { isPython } from '../../runners/processes/python.js';
import { fileAndLabel } from '../../runners/skill-files/names.js';

async function codeFileOf(origin: string): Promise<CodeFile> {
  const { file, label } = fileAndLabel(origin) ?? {};
  if (file) return { file: resolve(file), label };

  const folder = await readSkillFolder(origin);
  if (!folder.ok) throw new SetupError(folder.error.message);

  const { manifest, codeFile } = folder.data;
  if (!codeFile || manifest.endpoint) {
    throw new SetupError(
      `${manifest.name} is an HTTP skill and has no deps to fake. Point its endpoint at a test server.`,
    );
  }
  return { file: resolve(codeFile) };
}

async function realCode({ origin, manifest }: SkillSource): Promise<SkillCode> {
  const code = await codeFileOf(origin);

  if (isPython(code.file)) {
    throw new SetupError(
      `${manifest.name} is a Python skill, which JavaScript deps cannot reach. Let its config choose fakes in setup.`,
    );
  }
  return loadCode(code);
}

/** Objects cannot cross to another process, so the skill runs in this one, `isolation` or not. */
export function withFakeDeps(
  source: SkillSource,
  deps: unknown,
  definition?: SkillDefinition,
): SkillSource {
  if (source.manifest.workflow) {
    throw new SetupError(`${source.manifest.name} is a workflow and has no deps. Fake its calls.`);
  }

  const manifest = { ...source.manifest, config: undefined };
  const load = async () => ({
    ...(definition ? codeOf(definition) : await realCode(source)),
    setup: () => deps,
    teardown: undefined,
  });

  return { ...source, host: (services) => codeHost(manifest, load, services) };
}
