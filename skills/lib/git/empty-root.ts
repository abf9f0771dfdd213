// For `skillmesh test`: an empty repository, so that the examples pass in any working folder.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { git } from './git.js';

const root = realpathSync(mkdtempSync(join(tmpdir(), 'skillmesh-git-')));
process.once('exit', () => rmSync(root, { recursive: true, force: true }));

await git(root, ['init'], AbortSignal.timeout(10_000));

export const deps = { roots: [root] };
