import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { SkillError } from 'skillmesh';

const MAX_OUTPUT_BYTES = 8 * 1024 * 1024;

// A repository's own config can name programs for git to run. These options outrank it.
const SAFE_OPTIONS = [
  '--no-pager',
  '--literal-pathspecs',
  ...['-c', 'core.fsmonitor=false'],
  ...['-c', 'log.showSignature=false'],
];

/** Runs git in `folder`, with no shell, and returns what it printed. */
export async function git(folder: string, args: string[], signal: AbortSignal): Promise<string> {
  try {
    const { stdout } = await promisify(execFile)('git', ['-C', folder, ...SAFE_OPTIONS, ...args], {
      env: environment(),
      maxBuffer: MAX_OUTPUT_BYTES,
      signal,
    });
    return stdout;
  } catch (error) {
    signal.throwIfAborted();
    throw explain(error as NodeJS.ErrnoException & { stderr?: string }, folder);
  }
}

function environment(): NodeJS.ProcessEnv {
  // An inherited GIT_DIR, as inside a hook, would lead to another repository.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_'));
  return {
    ...Object.fromEntries(inherited),
    // A partial clone fetches what it lacks, through programs that its config names.
    GIT_ALLOW_PROTOCOL: '',
    GIT_NO_LAZY_FETCH: '1',
    // English messages, and case folding beyond ASCII.
    LANGUAGE: 'en',
    LC_ALL: 'C.UTF-8',
  };
}

function explain(error: NodeJS.ErrnoException & { stderr?: string }, folder: string): SkillError {
  if (error.code === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER') {
    return new SkillError('PAYLOAD_TOO_LARGE', `The log is over ${MAX_OUTPUT_BYTES} bytes.`, {
      suggestion: 'Ask for fewer commits.',
    });
  }

  const reason = error.stderr?.match(/^fatal: (.*)/m)?.[1] ?? `it ended with ${error.code}`;
  if (/^(not a git repository|cannot change to)/.test(reason)) {
    return new SkillError(
      'REPOSITORY_NOT_FOUND',
      `${folder} is not a folder in a git repository.`,
      {
        suggestion: 'Give the folder of a repository as "repository", and a file in it as "path".',
      },
    );
  }
  return new SkillError('GIT_FAILED', `git failed: ${reason}`, {
    suggestion: 'Ask the operator to check that git is installed and can read this repository.',
  });
}
