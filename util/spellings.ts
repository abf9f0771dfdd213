/** Anything shorter is a port or a flag, and hiding it would garble every message. */
export const SHORTEST_SECRET = 4;

/** A shorter piece of base64 would be found in images and ids by chance. */
const SHORTEST_BASE64 = 8;

/** What the JSON writers of Go, Gson, .NET and Python escape beyond what they must. */
const ALSO_ESCAPED = [/[<>&]/g, /[<>&=']/g, /[<>&'+`]/g, /[^ -~]/g];

const hexOf = (character: string) => character.charCodeAt(0).toString(16);

function inJson(secret: string): string[] {
  const plain = JSON.stringify(secret).slice(1, -1);
  const escaping = (characters: RegExp, spell: (hex: string) => string) =>
    plain.replace(characters, (it) => `\\u${spell(hexOf(it).padStart(4, '0'))}`);

  return [
    plain,
    plain.replaceAll('/', '\\/'),
    ...ALSO_ESCAPED.map((characters) => escaping(characters, (hex) => hex)),
    ...ALSO_ESCAPED.map((characters) => escaping(characters, (hex) => hex.toUpperCase())),
  ];
}

function inUrl(secret: string): string[] {
  // Half of a surrogate pair would make the encoders throw.
  const text = Buffer.from(secret).toString();
  const component = encodeURIComponent(text);
  const strict = component.replace(/[!'()*]/g, (it) => `%${hexOf(it).toUpperCase()}`);
  const form = new URLSearchParams({ '': text }).toString().slice(1);

  return [encodeURI(text), component, strict, strict.replaceAll('%2F', '/'), form].flatMap((it) => [
    it,
    it.replace(/%../g, (escaped) => escaped.toLowerCase()),
  ]);
}

/**
 * Base64 spells three bytes at a time, so a secret inside a longer text has three spellings. Each
 * leaves out the characters at its ends that also depend on the bytes beside the secret.
 */
function inBase64(secret: string): string[] {
  return [0, 1, 2].flatMap((offset) => {
    const bytes = Buffer.concat([Buffer.alloc(offset), Buffer.from(secret)]);
    const [from, to] = [Math.ceil((offset * 4) / 3), Math.floor((bytes.length * 4) / 3)];

    return [bytes.toString('base64'), bytes.toString('base64url')]
      .map((it) => it.slice(from, to))
      .filter((it) => it.length >= SHORTEST_BASE64);
  });
}

/** The ways in which a service may quote a whole secret. Parts of it are not among them. */
export function wholeSpellings(secret: string): string[] {
  if (secret.length < SHORTEST_SECRET) return [];

  const base64 = inBase64(secret);
  const nested = base64.flatMap((it) => [encodeURIComponent(it), it.replaceAll('/', '\\/')]);
  return [...new Set([secret, ...inJson(secret), ...inUrl(secret), ...base64, ...nested])];
}
