// Guesses which literal values in the file are secrets. People write both secrets and plain
// settings there, and masking a setting such as "production" would garble every description with
// that word.

export const SECRET_NAME = /key|token|secret|pass|pwd|auth|credential|cookie/i;
const SETTING = /^([a-z]{1,15}|\d{1,5}|application\/json)$/i;
const SWITCH = /^(true|false)$/i;
const LOGIN = /:\/\/.*@/;
const NAMED_VALUE = /^([\w-]+)[=:] *(.+)$/gs;
const JSON_FIELD = /"([\w-]+)" *: *"([^"]+)"/g;

/** Of variables, headers or a query. A server may quote a token without the `Bearer` before it. */
export const secretsAmong = (values: Record<string, string>): string[] =>
  Object.entries(values)
    .filter(([name, value]) => !(SECRET_NAME.test(name) ? SWITCH : SETTING).test(value))
    .flatMap(([, value]) => [value, value.replace(/^(Bearer|Basic|Token) +/i, '')]);

/** Some services put the key in the path. */
export const secretsInUrl = ({ searchParams, pathname }: URL): string[] => [
  ...secretsAmong(Object.fromEntries(searchParams)),
  ...pathname.split('/').filter((step) => step.length >= 16),
];

/** What stands in one argument: a URL, a header, `NAME=value` or a JSON object's fields. */
function secretsInText(text: string): string[] {
  const url = /^https?:/i.test(text) ? URL.parse(text) : null;
  const named = [...text.matchAll(NAMED_VALUE), ...text.matchAll(JSON_FIELD)].flatMap(
    ([, name = '', value = '']) => (SECRET_NAME.test(name) ? secretsAmong({ [name]: value }) : []),
  );

  return [...(LOGIN.test(text) ? [text] : []), ...(url ? secretsInUrl(url) : []), ...named];
}

export const secretsInArgs = (args: string[]): string[] =>
  args.flatMap((arg, index) => {
    const [, flag = '', joined] = /^(--?[\w-]+)(?:=(.*))?$/s.exec(arg) ?? [];
    const value = joined ?? args[index + 1] ?? '';

    if (SECRET_NAME.test(flag) && !value.startsWith('-')) return secretsAmong({ [flag]: value });
    return secretsInText(joined ?? arg);
  });
