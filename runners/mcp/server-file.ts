import { dirname, resolve } from 'node:path';
import { type ParseError, parse, printParseErrorCode, visit } from 'jsonc-parser';
import { SetupError } from '../../contracts/errors.js';
import { isObject } from '../../contracts/json.js';
import { didYouMean, wordsOf } from '../../contracts/names.js';
import { causeOf, readTextFile } from '../folders/text-file.js';

/** Some clients keep their whole history in the same file. */
const MOST_BYTES = 16 * 2 ** 20;
const MOST_SERVERS = 256;

/** One server of the file, as it was written. */
export interface Written {
  name: string;
  entry: unknown;
  file: string;
  /** Where its relative paths start. */
  dir: string;
}

/** The later of two would silently replace the earlier. */
function refuseRepeatedKeys(text: string): void {
  const open: Set<string>[] = [];

  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, _offset, _length, line) {
      if (open.at(-1)?.has(key)) throw new Error(`line ${line + 1} repeats the key "${key}"`);
      open.at(-1)?.add(key);
    },
  });
}

/** Editors allow comments and trailing commas in this file. No message quotes a value. */
function parseJson(text: string): unknown {
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, { allowTrailingComma: true });

  if (errors[0]) {
    const line = text.slice(0, errors[0].offset).split(/\r\n?|\n/).length;
    const cause = wordsOf(printParseErrorCode(errors[0].error)).join(' ');
    const hint = cause.includes('escape') ? '; write each \\ in a path as \\\\' : '';
    throw new Error(`it is not JSON at line ${line}: ${cause}${hint}`);
  }

  refuseRepeatedKeys(text);
  return value;
}

/** Reads the `mcpServers` of a desktop client, or the `servers` of VS Code. */
export async function readServerFile(file: string): Promise<Written[]> {
  try {
    const whole = parseJson(await readTextFile(file, MOST_BYTES));
    const fields = isObject(whole) ? whole : {};
    const servers = fields.mcpServers ?? fields.servers;

    if (!isObject(servers)) {
      const misspelt = Object.keys(fields).map((key) => didYouMean(key, ['mcpServers']));
      const hint = servers === undefined ? (misspelt.find(Boolean) ?? '') : '';
      throw new Error(`expected {"mcpServers": {"NAME": {"command": …}}}${hint}`);
    }

    const entries = Object.entries(servers);
    if (entries.length > MOST_SERVERS) throw new Error(`it has more than ${MOST_SERVERS} servers`);
    return entries.map(([name, entry]) => ({ name, entry, file, dir: dirname(resolve(file)) }));
  } catch (error) {
    throw new SetupError(`${file}: ${causeOf(error)}`);
  }
}
