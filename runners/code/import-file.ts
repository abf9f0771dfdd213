import { isBuiltin } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Jiti, TransformOptions } from 'jiti';

/** A skill can import 'skillmesh' even from a folder where it is not installed. */
const alias = { skillmesh: fileURLToPath(new URL('../../index.js', import.meta.url)) };

// jiti gives a module that is still loading to whoever asks for it, which is right only within a
// cycle. So each import in the code that it compiles goes through `importModule`, which waits.

/** The modules that are loading, by path. */
const loading = new Map<string, Promise<unknown>>();
/** What each module imported while it loaded. */
const imports = new Map<string, Set<string>>();

/** The module and all that it imports, directly or not. */
function reachableFrom(path: string): Set<string> {
  const reached = new Set([path]);
  for (const module of reached) for (const next of imports.get(module) ?? []) reached.add(next);
  return reached;
}

function startLoading(jiti: Jiti, path: string): void {
  // The module runs only after it has been noted here, since it may import itself through a cycle.
  const loaded = Promise.resolve()
    .then(() => jiti.import(path))
    .catch((error) => {
      // The next import tries again.
      imports.delete(path);
      throw error;
    })
    .finally(() => loading.delete(path));

  loading.set(path, loaded);
  imports.set(path, new Set());
}

async function importModule(jiti: Jiti, url: string, importer = ''): Promise<unknown> {
  const path = fileURLToPath(url);
  const waitsForImporter = (module: string) =>
    loading.has(importer) && reachableFrom(module).has(importer);

  if (loading.has(importer)) imports.get(importer)?.add(path);
  if (!imports.has(path) && !loading.has(path)) startLoading(jiti, path);

  if (loading.has(path) && waitsForImporter(path)) return jiti.cache[path]?.exports ?? {};
  await loading.get(path);

  // A module in a cycle ends before the one that imported it, and is not whole without that one.
  const rest = [...reachableFrom(path)].filter((it) => loading.has(it) && !waitsForImporter(it));
  await Promise.allSettled(rest.map((it) => loading.get(it)));
  return jiti.import(path);
}

type Import = (id: string) => Promise<unknown>;

const IMPORTS = 'skillmesh:imports';

/** Gives compiled code another `jitiImport`, and leaves its lines where they are. */
const withOwnImport = (code: string, { async }: TransformOptions) =>
  `return (${async ? 'async ' : ''}function (jitiImport) { ${code}\n})` +
  `.call(this, require('${IMPORTS}').from(__filename, jitiESMResolve, jitiImport));`;

/** Imports a user's file: TypeScript or JavaScript, ES module or CommonJS. */
export async function importFile<Exports>(file: string): Promise<Exports> {
  const { createJiti } = await import('jiti');
  const compiler = createJiti(file);

  const from =
    (importer: string, resolve: Jiti['esmResolve'], plainImport: Import): Import =>
    async (id) =>
      isBuiltin(id) || id.startsWith('data:')
        ? plainImport(id)
        : importModule(jiti, resolve(id), importer);

  const jiti: Jiti = createJiti(file, {
    alias,
    virtualModules: { [IMPORTS]: { from } },
    transform: (options) => ({ code: withOwnImport(compiler.transform(options), options) }),
    // Only the compiler's output is cached, since other programs that use jiti read the same cache.
    fsCache: false,
  });
  return importModule(jiti, jiti.esmResolve(file)) as Promise<Exports>;
}
