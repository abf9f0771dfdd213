import { resolve } from 'node:path';
import { pino } from 'pino';
import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { waitAtMost } from '../../util/wait-at-most.js';
import { maskedLog, maskForAll } from '../config/masking.js';
import type { HostServices } from '../host.js';
import { fileHost } from '../hosting/file-host.js';
import type { FoundSkill, ReadOptions } from '../hosting/sources.js';
import { workflowHost } from '../hosting/workflow-host.js';
import { FileProcess } from '../processes/file-process.js';
import { isUsersFile } from '../processes/loaded-files.js';
import type { ExportedSkill } from '../processes/messages.js';
import { needsOwnProcess } from '../processes/process-host.js';
import { isPython } from '../processes/python.js';
import { languageOf } from './languages.js';
import { originOf } from './names.js';

/** So many files are read at once, each in a process. One that hangs gives up its turn after a while. */
const turns: Promise<unknown>[] = Array.from({ length: 4 }, () => Promise.resolve());
const TURN_MS = 5000;

function inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
  const turn = turns.shift() ?? Promise.resolve();
  const result = turn.then(work);

  turns.push(turn.then(() => waitAtMost(result, TURN_MS)).catch(() => {}));
  return result;
}

async function readInChild(child: FileProcess, signal?: AbortSignal): Promise<ExportedSkill[]> {
  const once = new AbortController();
  return inTurn(() => child.read(signal ?? once.signal)).finally(() => once.abort());
}

/** The file and line of each frame in a stack. */
const FRAME = /(?<=^ +at (.* \()?(file:\/\/)?)\/(?!\/).*:\d+(?=:\d+\)?$)/gm;

/** The error in one line, with the place in the user's code that threw it. */
function loadFault(error: unknown, file: string): string {
  const cause = messageOf(error)
    .replace(/\nRequire stack:.*/s, '')
    .replace(/\s+/g, ' ')
    .trim();
  const place = (error as Error | undefined)?.stack?.match(FRAME)?.find(isUsersFile);

  // Python's message starts with the place, and the file has been named already.
  if (cause.startsWith(`${file}:`) && isPython(file)) return `line ${cause.slice(file.length + 1)}`;
  return place ? `${cause} (at ${place})` : cause;
}

/**
 * Reads a file of many skills in a child process, so that the code of isolated skills never runs in
 * this one. It fails as a whole only if the file cannot be loaded.
 */
export async function fromSkillFile(
  path: string,
  options: ReadOptions,
): Promise<Outcome<FoundSkill[]>> {
  const { reloadable, signal, onFiles, log = pino({ level: 'silent' }) } = options;
  const file = resolve(path);
  const language = languageOf(file);

  // What the process prints may come from any of its skills.
  const fileLog = maskedLog(log.child({ file: path }), (text) => maskForAll()(text));
  const child = new FileProcess(file, { log: fileLog, onFiles });

  function hostOf(manifest: Manifest, label: string, services: HostServices) {
    if (manifest.workflow) return workflowHost(manifest);

    const code = { file, label };
    if ((language.isNative && !reloadable) || needsOwnProcess(manifest, code))
      return fileHost(manifest, code, services);

    return language.host(manifest, code, services, child.shareFor(manifest, label, services));
  }

  function found({ label, manifest: reported }: ExportedSkill): FoundSkill {
    const origin = originOf(path, label);
    const read = reported.ok ? language.complete(reported.data) : reported;
    if (!read.ok)
      return { origin, source: failure('MANIFEST_INVALID', `${origin}: ${read.error.message}`) };

    const manifest = read.data;
    const host = (services: HostServices) => hostOf(manifest, label, services);
    const startsEarly = !language.isNative && !manifest.isolation;
    return { origin, source: { ok: true, data: { origin, manifest, host, startsEarly } } };
  }

  try {
    if (!(await language.mayRun(file, (it) => onFiles?.([it])))) return { ok: true, data: [] };

    const skills = await readInChild(child, signal);
    const remedy = skills.length === 0 && (await language.remedyForNone(file));

    return remedy
      ? failure('MANIFEST_INVALID', `${path}: ${remedy}`)
      : { ok: true, data: skills.map(found) };
  } catch (error) {
    return failure('MANIFEST_INVALID', `${path}: ${loadFault(error, file)}`);
  }
}
