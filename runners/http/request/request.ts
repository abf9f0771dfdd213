import type { Outcome } from '../../../contracts/answer.js';
import { mayBeSlow, tooSlow } from '../../../contracts/cel/expression.js';
import { SetupError } from '../../../contracts/errors.js';
import { inputFailure } from '../../../contracts/input/failure.js';
import { placesToken } from '../../../contracts/manifest/credential.js';
import { bodyFormatOf, type Endpoint, endpointOf } from '../../../contracts/manifest/endpoint.js';
import {
  expressionsOf,
  placeOfRemaining,
  unreadFields,
} from '../../../contracts/manifest/endpoint-templates.js';
import type { Manifest } from '../../../contracts/manifest/manifest.js';
import { shapeOf } from '../../../contracts/schema/shape.js';
import { limited } from '../../../contracts/time-limit.js';
import type { JsonObject } from '../../../util/json.js';
import { resolveVariables } from '../../config/config.js';
import { type Mask, maskOf } from '../../config/secrets.js';
import { withToken } from '../../credentials/token-headers.js';
import type { HttpRequest } from '../sender.js';
import { resolveEndpoint } from '../target.js';
import { bodyMaker } from './body.js';
import { headerMaker, splitHeaders } from './headers.js';
import { withoutUnsetSecrets } from './optional-secrets.js';
import { fieldSlot, slotsIn, withVariables } from './parameters.js';
import { Unsendable } from './unsendable.js';
import { markedUrl, pathMaker } from './url.js';

const ACCEPT = {
  json: 'application/json',
  auto: 'application/json, */*;q=0.8',
  text: '*/*',
  binary: '*/*',
};

const FIELDS = { whole: 'endpoint', url: 'endpoint', headers: 'endpoint.headers' };

/** An endpoint with its variables filled in. It holds secrets, so it is never logged. */
export interface Target {
  /** It is settled before any call, so no input can change it. */
  origin: string;
  mask: Mask;
  /** Fails for an input that cannot be sent. `token` is the user's, for a skill with a `credential`. */
  requestFor(input: JsonObject, token?: string): Outcome<HttpRequest>;
}

function basicToken({ basic_auth }: Endpoint): string | undefined {
  if (!basic_auth) return undefined;

  const { user, password = '' } = withVariables(basic_auth);
  if (user.includes(':')) throw new SetupError('endpoint.basic_auth.user: it cannot hold a :');
  return Buffer.from(`${user}:${password}`).toString('base64');
}

/** Throws a `SetupError`, which quotes nothing that came from a variable. */
export function resolveTarget(manifest: Manifest): Target {
  const endpoint = withoutUnsetSecrets(endpointOf(manifest));
  const { method = 'POST', response_format = 'json' } = endpoint;
  const { values } = resolveVariables('endpoint', endpoint);

  const marked = markedUrl(endpoint);
  const { fixed, slots } = splitHeaders(endpoint);
  const { url, headers, secrets } = resolveEndpoint({ url: marked.text, headers: fixed }, FIELDS);

  const basic = basicToken(endpoint);
  if (basic) headers.authorization = `Basic ${basic}`;

  if (manifest.credential && headers.authorization && !placesToken(headers)) {
    throw new SetupError(
      "endpoint: the URL's login and the user's token cannot both go in Authorization; remove the login, or put {{credential}} in another header",
    );
  }

  const query =
    placeOfRemaining(endpoint) === 'query'
      ? unreadFields(manifest).map((name) => fieldSlot(name))
      : slotsIn(endpoint.query);
  const pathFor = pathMaker(url, marked.slots, query);
  const headersFor = headerMaker(endpoint, slots);
  const bodyFor = bodyMaker(endpoint, shapeOf(manifest.input_schema));

  const common = {
    accept: ACCEPT[response_format],
    'accept-encoding': 'identity',
    'user-agent': 'skillmesh',
    ...headers,
  };

  function build(input: JsonObject, token?: string): HttpRequest {
    // The token goes in first, so that a `{{credential}}` in the input stays text.
    const all = headersFor(token === undefined ? common : withToken(common, token), input);
    const body = bodyFor(input, all['content-type']);

    if (body) all['content-type'] = body.type;
    // Servers refuse an empty body that claims to be JSON.
    else if (bodyFormatOf(endpoint) !== 'none') delete all['content-type'];

    return { method, path: pathFor(input), headers: all, body: body?.bytes };
  }

  function requestFor(input: JsonObject, token?: string): Outcome<HttpRequest> {
    try {
      return { ok: true, data: build(input, token) };
    } catch (error) {
      if (!(error instanceof Unsendable)) throw error;

      const { field = '', kind, expected } = error;
      return inputFailure([{ field, kind, expected }]);
    }
  }

  return {
    origin: url.origin,
    mask: maskOf([...values, ...secrets, basic ?? '']),
    requestFor: mayBeSlow(expressionsOf(endpoint)) ? limited(requestFor, tooSlow) : requestFor,
  };
}
