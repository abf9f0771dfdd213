import type { Command } from 'commander';
import { messageOf } from '../../contracts/errors.js';
import { MAX_MESSAGE_BYTES } from '../../contracts/limits.js';
import { parseJson } from '../../util/json-text.js';
import { utf8 } from '../../util/text.js';

/** Reads `name` or `name@range`. */
export function skillAndVersion(text: string): { skill: string; version?: string } {
  const at = text.indexOf('@');
  return at < 0 ? { skill: text } : { skill: text.slice(0, at), version: text.slice(at + 1) };
}

/** An argument that holds JSON, or is `-` for JSON on stdin. Anything else is wrong usage. */
export async function jsonArgument(argument: string, command: Command): Promise<unknown> {
  const text = argument === '-' ? await readStdin(command) : argument;

  try {
    return parseJson(text);
  } catch (error) {
    const hint =
      argument === '-'
        ? ''
        : `\nQuote it for the shell, as in '{"name": "Ada"}', or pass - to read stdin.`;
    return command.error(`error: the input is not JSON: ${messageOf(error)}.${hint}`);
  }
}

export async function readStdin(command: Command): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;

  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > MAX_MESSAGE_BYTES) {
      command.error(`error: the input is larger than ${MAX_MESSAGE_BYTES / 2 ** 20} MiB.`);
    }
    chunks.push(chunk);
  }

  try {
    return utf8.decode(Buffer.concat(chunks));
  } catch {
    return command.error('error: the input is not in UTF-8. Save it in that encoding.');
  }
}
