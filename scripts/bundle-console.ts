import { readFileSync } from 'node:fs';
import { build } from 'esbuild';

const PAGE = 'ops/console/page';

/** The console's page as four files, so that the package needs none of its libraries. */
export async function bundleConsole(): Promise<void> {
  const licence = readFileSync('node_modules/preact/LICENSE', 'utf8');

  await build({
    entryPoints: ['index.html', 'icon.svg', 'main.tsx', 'main.css'].map((it) => `${PAGE}/${it}`),
    outdir: 'dist/ops/console/assets',
    loader: { '.html': 'copy', '.svg': 'copy' },
    bundle: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    footer: { js: `/* This file includes Preact.\n\n${licence}*/` },
    logLevel: 'warning',
  });
}
