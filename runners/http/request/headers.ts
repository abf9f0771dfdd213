import { SetupError } from '../../../contracts/errors.js';
import { type Endpoint, parametersIn } from '../../../contracts/manifest/endpoint.js';
import { holdsToken } from '../../../contracts/manifest/endpoint-templates.js';
import type { JsonObject } from '../../../util/json.js';
import { headerName } from '../target.js';
import { assignmentsOf, isConstant, type Slot, slotOf } from './parameters.js';
import { isAbsent, styledText, textOf } from './styles.js';
import { forField, HEADER_VALUE, headerValue, percentEncoded } from './unsendable.js';

type Headers = Record<string, string>;

/** Parts the headers that are the same for every call, as they are written, from the others. */
export function splitHeaders({ headers }: Endpoint): { fixed: Headers; slots: Slot[] } {
  const fixed: Headers = {};
  const slots: Slot[] = [];

  for (const [name, { value, ...styling }] of parametersIn(headers)) {
    const isText = typeof value === 'string' && styling.style !== 'json';

    if (isText && (holdsToken(value) || isConstant(value))) fixed[name] = value;
    else slots.push(slotOf(headerName(name, 'endpoint.headers'), value, styling));
  }
  return { fixed, slots };
}

/** Encodes only what a cookie cannot hold or a server may decode, since many servers decode nothing. */
const cookieText = (text: string) => text.replace(/[^!-~]+|["%+,;\\]/g, percentEncoded);

/** A cookie that is the same for every call was issued by the service, so it goes back as it is. */
function splitCookies({ cookies }: Endpoint): { fixed: string[]; slots: Slot[] } {
  const fixed: string[] = [];
  const slots: Slot[] = [];

  for (const [name, { value, ...styling }] of parametersIn(cookies)) {
    const slot = slotOf(name, value, styling);
    if (typeof value !== 'string' || !isConstant(value)) {
      slots.push(slot);
      continue;
    }

    const text = textOf(slot.valueFor({}));
    if (!HEADER_VALUE.test(text) || text.includes(';')) {
      throw new SetupError(`endpoint.cookies.${name}: expected one line of ASCII with no ;`);
    }
    fixed.push(`${percentEncoded(name)}=${text}`);
  }
  return { fixed, slots };
}

const namesIn = (cookies = '') => cookies.split(';').map((it) => it.replace(/=.*/, '').trim());

/** Makes the function that adds a call's own headers and its cookies to the fixed headers. */
export function headerMaker(endpoint: Endpoint, slots: Slot[]) {
  const cookies = splitCookies(endpoint);

  return (fixed: Headers, input: JsonObject): Headers => {
    const headers = { ...fixed };

    for (const slot of slots) {
      const value = slot.valueFor(input);
      if (isAbsent(value)) continue;

      // In JSON, any character can be written in ASCII.
      const encode = slot.style === 'json' ? asciiJson : headerValue;
      headers[slot.name] = forField(slot.field, () => styledText(slot.name, value, slot, encode));
    }
    if (!endpoint.cookies) return headers;

    const given = [...(headers.cookie ? [headers.cookie] : []), ...cookies.fixed];
    const others = namesIn(given.join(';'));
    const all = [...given, ...assignmentsOf(cookies.slots, input, { others, encode: cookieText })];

    return all.length > 0 ? { ...headers, cookie: all.join('; ') } : headers;
  };
}

const asciiJson = (json: string) =>
  json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
