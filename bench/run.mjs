// `npm run bench`: builds the product, installs the peers, compiles the benchmark and becomes it.
import '../scripts/check-node.mjs';
import '../scripts/build.mjs';
import { rmSync } from 'node:fs';
import { installIfNeeded } from '../scripts/install.mjs';
import { runNode } from '../scripts/run-node.mjs';

process.chdir('bench');
await installIfNeeded();

// Contenders are found by their files, so the output of a deleted one must not stay.
rmSync('dist', { recursive: true, force: true });
await runNode(['../node_modules/typescript/bin/tsc']);

// Paths in flags are relative to where the command was typed.
process.chdir(process.env.INIT_CWD ?? '..');
const [program] = process.argv.splice(2, 1);
await import(`./dist/${program}.js`);
