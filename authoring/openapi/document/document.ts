import { realpathSync } from 'node:fs';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { $RefParser, type FileInfo } from '@apidevtools/json-schema-ref-parser';
import { parseDocument } from 'yaml';
import { SetupError } from '../../../contracts/errors.js';
import { pointersIn } from '../../../contracts/schema/walk.js';
import { causeOf, readTextFile } from '../../../runners/folders/text-file.js';
import { keepDigits } from '../../../runners/folders/yaml-text.js';
import { isObject, type JsonObject } from '../../../util/json.js';
import { tryParseJson } from '../../../util/json-text.js';
import { objectIn, textIn } from './values.js';

const MOST_BYTES = 128 * 2 ** 20;

/** Beside the document itself, no other kind of file is read. */
const SIBLING = /\.(json|ya?ml)$/i;

/** A Swagger 2.0 or OpenAPI 3 document, with the files that it refers to. */
export interface ApiDocument {
  root: JsonObject;
  title: string | undefined;
  isSwagger: boolean;
  /** What a `$ref` points at, which is the same object each time. Throws if there is nothing. */
  follow(reference: string): JsonObject;
  /** An object, or what its `$ref` points at, with the members beside the `$ref` on top. */
  resolved(value: unknown): JsonObject;
}

/** The library's own parsers would round a long number. */
function parseExactly(text: string): unknown {
  const json = tryParseJson(text);
  if (json !== undefined) return json;

  const yaml = parseDocument(text.replace(/\r\n?/g, '\n'), {
    merge: true,
    uniqueKeys: false,
    intAsBigInt: true,
    logLevel: 'error',
  });
  if (yaml.errors[0]) throw new Error(`it is neither JSON nor YAML: ${causeOf(yaml.errors[0])}`);

  keepDigits(yaml);
  return yaml.toJS({ maxAliasCount: 10_000 });
}

const readFile = async (path: string) => parseExactly(await readTextFile(path, MOST_BYTES));

/** Makes each reference of a file absolute, so that it means the same wherever it is met. */
function anchorReferences(content: JsonObject, url: URL): void {
  for (const part of pointersIn(content).keys()) {
    if (!('$ref' in part) || typeof part.$ref !== 'string') continue;
    part.$ref = URL.parse(part.$ref, url.href)?.href ?? part.$ref;
  }
}

/** Whether a path is below a folder, and in no hidden one. `..` starts with a dot too. */
function isOpenlyIn(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return !isAbsolute(way) && !way.split(sep).some((it) => it.startsWith('.'));
}

/**
 * What a reference leads to is copied into manifests and requests, so a stranger's document must not
 * reach the rest of the disk, by a link either.
 */
function checkSibling(file: string, document: string): void {
  if (!SIBLING.test(file)) throw new Error('it is not a .json or .yaml file');

  const folders = [dirname(document), process.cwd()];
  const isAllowed = (real: (path: string) => string) =>
    folders.some((it) => isOpenlyIn(real(it), real(file)));

  // The first test touches no file, so that a path on another machine is never opened.
  if (!isAllowed(resolve) || !isAllowed(realpathSync)) {
    throw new Error("it is hidden, or outside both the document's folder and the current one");
  }
}

/** Reads the files that a document refers to, and notes why any of them cannot be read. */
async function readSiblings(path: string, root: JsonObject) {
  const parser = new $RefParser();
  const faults = new Map<string, string>();

  async function read({ url }: FileInfo): Promise<JsonObject> {
    const address = new URL(url, 'file:');
    try {
      const file = fileURLToPath(address);
      checkSibling(file, path);

      const content = objectIn(await readFile(file));
      anchorReferences(content, address);
      return content;
    } catch (error) {
      faults.set(address.pathname, causeOf(error));
      return {};
    }
  }

  // A reference that leads nowhere is reported by the operation that follows it.
  await parser
    .resolve(path, root, { continueOnError: true, resolve: { http: false, file: { read } } })
    .catch(() => {});
  return { files: parser.$refs, faults };
}

function checkKind(root: unknown): asserts root is JsonObject {
  const { openapi, swagger, paths } = objectIn(root);
  const version = textIn(openapi ?? swagger);

  if (!version) throw new Error('it has neither "openapi" nor "swagger" at its top');
  if (!/^[23](\.|$)/.test(version)) throw new Error(`version ${version} is not supported`);
  if (Object.keys(objectIn(paths)).length === 0) throw new Error('it has no paths');
}

export async function readDocument(file: string): Promise<ApiDocument> {
  const path = resolve(file);
  let root: unknown;

  try {
    if (/^https?:/i.test(file)) throw new Error('it is a URL; download it, and name the file');
    root = await readFile(path);
    checkKind(root);
  } catch (error) {
    throw new SetupError(`Cannot import ${file}: ${causeOf(error)}.`);
  }

  const { files, faults } = await readSiblings(path, root);
  const home = pathToFileURL(path).href;
  const targets = new Map<string, JsonObject>();

  function lookUp(reference: string): JsonObject {
    const url = URL.parse(reference, home);
    let target: unknown;
    try {
      target = files.get(reference);
    } catch {
      // The causes below say more than the library's message.
    }

    const unread = faults.get(url?.pathname ?? '');
    if (!unread && isObject(target) && typeof target.$ref !== 'string') return target;

    const cause = url?.protocol === 'file:' ? 'leads nowhere' : 'is a URL, which is not fetched';
    const shown = reference.replace(new URL('.', home).href, '');
    throw new Error(`the $ref ${shown} ${unread ? `cannot be read: ${unread}` : cause}`);
  }

  function follow(reference: string): JsonObject {
    const target = targets.get(reference) ?? lookUp(reference);
    targets.set(reference, target);
    return target;
  }

  function resolved(value: unknown): JsonObject {
    const { $ref, ...own } = objectIn(value);
    return typeof $ref === 'string' ? { ...follow($ref), ...own } : own;
  }

  const title = textIn(objectIn(root.info).title);
  return { root, title, isSwagger: !root.openapi, follow, resolved };
}
