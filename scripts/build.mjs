// Brings node_modules and dist/ up to date. When they are, it is quick and prints nothing.
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { installIfNeeded } from './install.mjs';
import { runNode } from './run-node.mjs';

const TSC = 'node_modules/typescript/bin/tsc';

/** tsc leaves the output of a deleted source in place, where it would be imported and packed. */
function deleteOrphans() {
  for (const file of readdirSync('dist', { recursive: true, encoding: 'utf8' })) {
    const source = file.replace(/\.(js|d\.ts)$/, '.ts');
    if (source !== file && !existsSync(source)) rmSync(`dist/${file}`);
  }
}

async function build() {
  await installIfNeeded();
  if (!existsSync('dist')) console.error('Building…');
  await runNode([TSC, '--build', 'tsconfig.build.json']);
  deleteOrphans();
  rmSync('dist/schemas', { recursive: true, force: true });
  await runNode(['dist/scripts/finish-build.js']);
}

// npm builds after an install too, and `npm ci --omit=dev` has just asked for no compiler.
const afterInstall = ['install', 'ci'].includes(process.env.npm_command ?? '');
if (!afterInstall || existsSync(TSC)) await build();
