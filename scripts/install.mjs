import { existsSync, lstatSync, readFileSync } from 'node:fs';
import { runNode } from './run-node.mjs';

/** @param {string} path */
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** Installs the locked dependencies, unless they are all there. */
export async function installIfNeeded() {
  // A linked node_modules belongs to another checkout, and `npm ci` would empty it.
  if (lstatSync('node_modules', { throwIfNoEntry: false })?.isSymbolicLink()) return;
  if (matchesLockfile()) return;

  const npm = process.env.npm_execpath;
  if (!npm || !/npm-cli\.js$/.test(npm)) {
    console.error('Dependencies are missing or out of date. Run `npm ci`.');
    process.exit(1);
  }

  console.error('Installing dependencies…');
  await runNode([
    npm,
    'ci',
    // The build needs its tools, whatever NODE_ENV says or the outer npm was told.
    '--include=dev',
    '--include=optional',
    '--no-dry-run',
    '--no-global',
    // No dependency needs its install script, and our own would build a second time.
    '--ignore-scripts',
    '--no-audit',
    '--no-fund',
    '--no-update-notifier',
    '--loglevel=error',
  ]);
}

function matchesLockfile() {
  /** @type {Record<string, { version: string, optional?: boolean }>} */
  const locked = readJson('package-lock.json').packages;

  return Object.entries(locked).every(([folder, { version, optional }]) => {
    if (folder === '') return true;
    const manifest = `${folder}/package.json`;
    // Optional packages are mostly builds for other systems.
    return existsSync(manifest) ? readJson(manifest).version === version : optional;
  });
}
