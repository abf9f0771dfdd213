import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { statOf } from '../folders/stat.js';

/** A comment, a long string, the quotes of one that is never closed, or a string on one line. */
const NOT_CODE =
  /#.*|("""|''')(?:\\[\s\S]|[^\\])*?\1|(?<unclosed>"""|''')|(["'])(?:\\[\s\S]|[^\\\r\n])*?\3/g;
const IMPORT =
  /(?<=^|[;:])[^\S\r\n]*(?:from[^\S\r\n]+([\w.]+)[^\S\r\n]+)?import\b[^\S\r\n]*(\([^)]*|[^;\r\n]*)/gm;

interface Import {
  /** Undefined for a plain `import`. */
  from: string | undefined;
  name: string;
  alias: string;
}

function codeOf(text: string): string {
  const code = text.replace(NOT_CODE, '$<unclosed>');

  // While a docstring is left open, code is taken for text. The file must be run to report that.
  return (/"""|'''/.test(code) ? text : code).replace(/\\\r?\n/g, ' ');
}

const importsIn = (code: string): Import[] =>
  [...code.matchAll(IMPORT)].flatMap(([, from, list = '']) =>
    [...list.matchAll(/([\w.]+|\*)(?:\s+as\s+(\w+))?/g)].map(([, name = '', alias = name]) => ({
      from,
      name,
      alias,
    })),
  );

function givesSkill({ from, name, alias }: Import, code: string): boolean {
  if (from === 'skillmesh')
    return name === 'skill' || (name === '*' && /@skill\b|(?<![\w.])skill\(/.test(code));
  return !from && name === 'skillmesh' && new RegExp(`\\b${alias}\\.skill\\b`).test(code);
}

const isFile = (path: string) => statOf(path)?.isFile() === true;

/** The folder from which a file's package is imported, or the file's own if it is in none. */
const importRoot = (dir: string): string =>
  isFile(join(dir, '__init__.py')) && dirname(dir) !== dir ? importRoot(dirname(dir)) : dir;

/** The project's files that an import in `file` may load. */
function filesOf({ from = '', name }: Import, file: string, roots: string[]): string[] {
  const dots = from.search(/[^.]|$/);
  const bases = dots > 0 ? [resolve(file, ...Array(dots).fill('..'))] : roots;
  const steps = `${from}.${name}`.split('.').filter(Boolean);

  const paths = bases.flatMap((base) =>
    steps.map((_, at) => join(base, ...steps.slice(0, at + 1))),
  );
  return paths.flatMap((it) => [`${it}.py`, join(it, '__init__.py')]).filter(isFile);
}

/**
 * Whether a Python file may hold skills, judged without running it: it, or a file of the project that
 * it imports, takes `skill` from skillmesh. `onFile` is given each that is read.
 */
export async function usesSkill(file: string, onFile?: (file: string) => void): Promise<boolean> {
  const roots = [...new Set([dirname(file), importRoot(dirname(file)), resolve()])];
  const files = new Set([file]);

  for (const next of files) {
    onFile?.(next);
    // Without its NULs, a file in UTF-16 is recognised too, and loading it then names the fault.
    const code = codeOf((await readFile(next, 'utf8')).replace(/[\0\uFEFF\uFFFD]/g, ''));
    const imports = importsIn(code);
    if (imports.some((it) => givesSkill(it, code))) return true;

    // The package itself may lie in the project, and uses its own `skill`.
    for (const it of imports.filter(({ from, name }) => !/^skillmesh\b/.test(from ?? name)))
      for (const imported of filesOf(it, next, roots)) files.add(imported);
  }
  return false;
}
