import { join } from 'node:path';
import { runCli } from '../../support/cli.js';
import { writeFiles } from '../../support/folders.js';
import { ROOT } from './pages.js';

/** What the text around a fragment has introduced. `runFragment` gives each a value. */
const GIVEN = `declare const mesh: import('skillmesh').Client;
declare const connect: typeof import('skillmesh').connect;
declare const found: { data: import('skillmesh').Shortlist };
declare const openai: import('openai').OpenAI;
declare const messages: import('openai').OpenAI.ChatCompletionMessageParam[];
declare const input: object;
declare const model: string, order_id: string, request: string, session_id: string, traceparent: string;
`;

export const fileOf = (place: string) => place.replace(/\W/g, '_');

/** Compiles all examples in one run of tsc, and gives the errors of each by its place. */
export async function compile(cwd: string, sources: Record<string, string>) {
  const files = Object.entries(sources).map(([place, code]) => [`${fileOf(place)}.ts`, code]);
  const tsconfig = {
    files: ['given.d.ts', ...files.map(([name]) => name)],
    compilerOptions: {
      strict: true,
      skipLibCheck: true,
      module: 'nodenext',
      moduleDetection: 'force',
      types: ['node'],
    },
  };
  writeFiles(cwd, {
    ...Object.fromEntries(files),
    'given.d.ts': GIVEN,
    'tsconfig.json': JSON.stringify(tsconfig),
  });

  const program = [process.execPath, join(ROOT, 'node_modules/typescript/bin/tsc')];
  const { stdout } = await runCli([], { cwd, program });
  const errors = stdout.split(/\n(?! )/).filter(Boolean);

  const isIn = (place: string) => (error: string) => error.startsWith(`${fileOf(place)}.ts(`);
  const stray = errors.filter((error) => !Object.keys(sources).some((it) => isIn(it)(error)));
  if (stray.length > 0) throw new Error(stray.join('\n'));

  return (place: string) => errors.filter(isIn(place));
}
