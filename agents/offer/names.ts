import { sha256 } from '../../contracts/json.js';

const LONGEST = 64;
const HASH = 8;

/** What OpenAI, Anthropic, Gemini and MCP all take. */
const TOOL_NAME = /^[A-Za-z][\w-]{0,63}$/;
const FIELD_NAME = /^[A-Za-z_]\w{0,63}$/;

/** A name that is fine keeps itself. Another is respelt, with a hash if that is not enough. */
function aliases(names: string[], allowed: RegExp, respell: (name: string) => string) {
  const taken = new Set(names.filter((name) => allowed.test(name)));

  return new Map(
    names.map((name) => {
      if (allowed.test(name)) return [name, name];

      let alias = respell(name);
      if (!allowed.test(alias) || taken.has(alias)) {
        alias = `${alias.slice(0, LONGEST - HASH - 1)}_${sha256(name).slice(0, HASH)}`;
      }
      taken.add(alias);
      return [name, alias];
    }),
  );
}

export const toolNames = (skills: string[]): Map<string, string> =>
  aliases(skills, TOOL_NAME, (name) => name.replaceAll('.', '__'));

export const fieldNames = (fields: string[]): Map<string, string> =>
  aliases(fields, FIELD_NAME, (name) =>
    (name.match(/\w+/g)?.join('_') ?? 'field').replace(/^\d/, '_$&'),
  );
