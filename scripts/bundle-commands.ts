import { fileURLToPath } from 'node:url';
import { build, type Plugin } from 'esbuild';

const path = (relative: string) => fileURLToPath(new URL(relative, import.meta.url));

const onlyThisFolder: Plugin = {
  name: 'only-this-folder',
  setup: ({ onResolve }) => onResolve({ filter: /^\.\.\// }, () => ({ external: true })),
};

/** Every run loads all commands' flags, and one file loads much faster than thirty. */
export async function bundleCommands(): Promise<void> {
  await build({
    entryPoints: [path('../../cli/commands/index.ts')],
    outfile: path('../cli/commands/index.js'),
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    plugins: [onlyThisFolder],
  });
}
