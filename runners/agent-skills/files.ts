import { readdir, readFile, realpath, stat } from 'node:fs/promises';
import { isAbsolute, join, relative, resolve, sep } from 'node:path';
import { MOST_BYTES, MOST_FILES } from '../../contracts/manifest/agent-skill.js';

/** Links between folders can multiply a walk that finds few files. */
const MOST_FOLDERS = 4 * MOST_FILES;

/** Hidden files, and what tools and editors leave behind. */
const PRIVATE = /^\.|~$|^(node_modules|venv|__pycache__|Thumbs\.db)$/;

/** Kubernetes mounts each file of a ConfigMap as a link into a folder such as `..2026_01_31_…`. */
const MOUNT_FOLDER = /^\.\.\d{4}_/;

export interface FolderContent {
  /** By path below the folder, with `/` on every system. */
  files: Map<string, Buffer>;
  /** Links that are left out, since they lead out of the folder, to a hidden file or nowhere. */
  strayLinks: string[];
  /** Every file and folder that was looked at, for whoever watches them. */
  paths: string[];
}

function isServable(root: string, real: string): boolean {
  const below = relative(root, real);
  return (
    !isAbsolute(below) && below.split(sep).every((it) => !PRIVATE.test(it) || MOUNT_FOLDER.test(it))
  );
}

/**
 * Reads a whole folder into memory. Calls are answered from that copy, so no path that a caller
 * names reaches the disk, and a later edit cannot change a version. Throws if it is too large.
 */
export async function readContent(dir: string): Promise<FolderContent> {
  const root = await realpath(dir);
  const content: FolderContent = { files: new Map(), strayLinks: [], paths: [] };
  let [bytes, folders] = [0, 0];

  async function addFile(path: string, real: string, size: number) {
    bytes += size;
    if (bytes > MOST_BYTES) throw new Error(`its files hold more than ${MOST_BYTES / 2 ** 20} MiB`);
    if (content.files.size === MOST_FILES) throw new Error(`it has more than ${MOST_FILES} files`);

    content.files.set(path, await readFile(real));
  }

  async function addFolder(prefix: string, folder: string, above: string[]) {
    if (++folders > MOST_FOLDERS) throw new Error(`it has more than ${MOST_FOLDERS} folders`);
    content.paths.push(resolve(dir, prefix));

    for (const name of (await readdir(folder)).filter((it) => !PRIVATE.test(it)).sort()) {
      // macOS spells an accent in a file's name as two characters.
      const path = prefix + name.normalize();
      const real = await realpath(join(folder, name)).catch(() => undefined);

      if (!real || !isServable(root, real) || above.includes(real)) {
        content.strayLinks.push(path);
        continue;
      }

      const entry = await stat(real);
      if (entry.isDirectory()) await addFolder(`${path}/`, real, [...above, real]);
      else if (entry.isFile()) {
        content.paths.push(resolve(dir, prefix, name));
        await addFile(path, real, entry.size);
      }
    }
  }

  await addFolder('', root, [root]);
  return content;
}
