import { SetupError } from '../../../contracts/errors.js';
import {
  placesToken,
  tokenHeaderFaults,
  tokenInUrlFault,
} from '../../../contracts/manifest/credential.js';
import { canonicalJson, sha256 } from '../../../util/json.js';
import { resolveEndpoint } from '../../http/target.js';
import type { Address, Service } from './address.js';
import type { EditorVariables } from './editor-variables.js';
import { SECRET_NAME, secretsAmong } from './written-secrets.js';

const HEADERS_FIELD = 'skillmesh.user_headers';

/** Where users' calls go. Its headers are none of the entry's own, and still lack the token. */
export interface UserService extends Service {
  /** Changes with the URL and these headers as they are written, and reveals neither. */
  digest: string;
}

interface Written {
  url: string;
  credential?: string;
  user_headers?: Record<string, string>;
}

/**
 * Any of the entry's own headers may be the runner's key, or may be a restriction that every call
 * needs. Only the operator can tell which, so they are neither passed on nor silently dropped.
 */
function faultsOf({ url, headers }: Service, { user_headers }: Written): (string | false)[] {
  const unsorted = user_headers ? [] : Object.keys(headers).filter((it) => it !== 'authorization');
  const key = [...url.searchParams.keys()].find((name) => SECRET_NAME.test(name));

  return [
    unsorted.length > 0 &&
      `${HEADERS_FIELD}: missing; headers has ${unsorted.join(', ')}, which only lists the tools, so say here which headers users' calls have`,
    placesToken(headers) &&
      `headers: they only list the tools, and have no user's token; for {{credential}}, move it to ${HEADERS_FIELD}`,
    key !== undefined &&
      `url: a key in its query would go with every user's call; move it to headers`,
    ...tokenHeaderFaults(HEADERS_FIELD, user_headers ?? {}),
  ];
}

/** Undefined for an entry without a `credential`. Throws a `SetupError`, which quotes no secret. */
export function userService(address: Address, written: Written, { lookUp }: EditorVariables) {
  const { url, credential, user_headers } = written;

  if (!credential) {
    if (user_headers) throw new SetupError(`skillmesh.credential: missing; user_headers needs it`);
    return undefined;
  }
  if (!('url' in address)) {
    throw new SetupError(
      "skillmesh.credential: it needs a url, since a program's token could be read by the runner's other programs; serve this one over HTTP",
    );
  }

  const faults = [tokenInUrlFault('url', url), ...faultsOf(address, written)].filter(Boolean);
  if (faults.length > 0) throw new SetupError(faults.join('; '));

  // This URL has lost any login that the entry's had, so that login is not among these headers.
  const { headers, secrets } = resolveEndpoint(
    { url: address.url.origin, headers: user_headers },
    { whole: HEADERS_FIELD, url: 'url', headers: HEADERS_FIELD },
    { editor: lookUp },
  );
  const digest = sha256(canonicalJson([url, user_headers ?? {}]));

  return {
    service: { ...address, headers, digest },
    secrets: [...secrets, ...secretsAmong(headers).filter((it) => !it.includes('{{'))],
  };
}
