import type { Endpoint } from '../../../contracts/manifest/endpoint.js';
import type { JsonObject } from '../../../util/json.js';
import type { ApiDocument } from '../document/document.js';
import type { Operation } from '../document/operations.js';
import { upgradeSecurityScheme } from '../document/swagger.js';
import { objectIn, objectsIn, textIn } from '../document/values.js';
import { referenceTo, type Variable, variableName } from './variable.js';

/** The section of an endpoint for each place where a document can put a parameter. */
export const SECTIONS = {
  path: 'path',
  query: 'query',
  header: 'headers',
  cookie: 'cookies',
} as const;

export interface Authentication {
  endpoint: Pick<Endpoint, 'query' | 'headers' | 'cookies' | 'basic_auth'>;
  variables: Variable[];
  /** Why the skill sends less than the document asks for. */
  fault?: string;
}

export function hasHeader({ headers = {}, basic_auth }: Partial<Endpoint>, name: string): boolean {
  const sent = [...Object.keys(headers), ...(basic_auth ? ['authorization'] : [])];
  return sent.some((it) => it.toLowerCase() === name.toLowerCase());
}

type Kind = 'TOKEN' | 'KEY' | 'LOGIN';

function kindOf({ type, scheme, name, in: place }: JsonObject): Kind | undefined {
  const http = type === 'http' && `${scheme}`.toLowerCase();

  if (http === 'basic') return 'LOGIN';
  if (http === 'bearer' || type === 'oauth2' || type === 'openIdConnect') return 'TOKEN';
  if (type === 'apiKey' && textIn(name) && ['header', 'query', 'cookie'].includes(`${place}`))
    return 'KEY';
  return undefined;
}

export function securitySchemesOf({ root, resolved }: ApiDocument): Map<string, JsonObject> {
  const written = objectIn(objectIn(root.components).securitySchemes ?? root.securityDefinitions);

  function read(scheme: unknown): JsonObject {
    try {
      return upgradeSecurityScheme(resolved(scheme));
    } catch {
      // Each operation that needs it says so.
      return {};
    }
  }
  return new Map(Object.entries(written).map(([name, it]) => [name, read(it)]));
}

/** Turns the document's security schemes into parts of an endpoint, with each secret in a variable. */
export class Security {
  readonly #schemes: Map<string, JsonObject>;
  /** Some documents define a scheme and never say where it applies. It is then optional everywhere. */
  readonly #isUnstated: boolean;

  constructor(
    document: ApiDocument,
    operations: Operation[],
    private readonly prefix: string,
    /** The schemes to use where an operation accepts several. */
    private readonly preferred: string[] = [],
  ) {
    this.#schemes = securitySchemesOf(document);
    this.#isUnstated = operations.every((it) => !it.written.security);
  }

  of({ written }: Operation): Authentication {
    const found: Authentication = { endpoint: {}, variables: [] };
    const isUsable = (name: string) => kindOf(this.#schemes.get(name) ?? {});

    const alternatives = this.#isUnstated
      ? [[], ...[...this.#schemes.keys()].map((it) => [it])]
      : objectsIn(written.security).map(Object.keys);

    const isOptional = alternatives.some((it) => it.length === 0);
    const usable = alternatives.filter((it) => it.length > 0 && it.every(isUsable));
    const chosen =
      usable.find((it) => it.some((name) => this.preferred.includes(name))) ?? usable[0];

    if (!chosen && !isOptional && alternatives[0]) {
      const names = alternatives[0].filter((it) => !isUsable(it)).join(', ');
      found.fault = `the security scheme ${names} is not defined or not supported, so it is not sent`;
    }
    for (const name of chosen ?? alternatives[0]?.filter(isUsable) ?? [])
      this.#add(found, name, isOptional);
    return found;
  }

  #add(found: Authentication, name: string, isOptional: boolean): void {
    const { endpoint, variables } = found;
    const scheme = this.#schemes.get(name) ?? {};
    const kind = kindOf(scheme);

    const isInAuthorization =
      kind !== 'KEY' || (scheme.in === 'header' && /^authorization$/i.test(`${scheme.name}`));
    if (isInAuthorization && hasHeader(endpoint, 'authorization')) {
      found.fault = `the security scheme ${name} needs the Authorization header too, so it is not sent`;
      return;
    }

    const hasRival = [...this.#schemes].some(
      ([other, it]) => other !== name && kindOf(it) === kind,
    );

    const variable = (ending: string, holds: string) => {
      const words = [this.prefix, hasRival ? name : '', ending];
      const full = variableName(...words).replace(new RegExp(`(_${ending}){2}$`), '$1');

      variables.push({ name: full, holds, ...(isOptional && { default: '' }) });
      return referenceTo(variables.at(-1) as Variable);
    };

    if (kind === 'LOGIN') {
      endpoint.basic_auth = {
        user: variable('USER', `the user for ${name}`),
        password: variable('PASSWORD', `the password for ${name}`),
      };
    } else if (kind === 'TOKEN') {
      const token = variable('TOKEN', `a bearer token for ${name}`);
      endpoint.headers = { ...endpoint.headers, Authorization: `Bearer ${token}` };
    } else {
      const [place, parameter] = [
        scheme.in as 'header' | 'query' | 'cookie',
        `${textIn(scheme.name)}`,
      ];
      const key = variable('KEY', `the whole value of ${parameter} in the ${place}, for ${name}`);
      const section = SECTIONS[place];
      Object.assign(endpoint, { [section]: { ...endpoint[section], [parameter]: key } });
    }
  }
}
