import type { MeshError } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Logger } from '../../platform/logger.js';
import type { JsonObject } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';
import type { Host } from '../host.js';
import { forwardLine, relayLogger } from '../telemetry/log-relay.js';
import { maskBound, notingBound, privateFields } from './bound-values.js';
import { variableValues } from './config.js';
import { type Mask, maskCutEnd, maskJson, maskOf } from './secrets.js';

const everySecret = new Set<string>();
/** Built when it is needed, and dropped when a skill brings more secrets. */
let maskEverySecret: Mask | undefined;

/** Hides what a skill's variables hold; undefined if it has none. */
function maskFor({ config, endpoint }: Manifest): Mask | undefined {
  const secrets = variableValues([config, endpoint]);

  for (const secret of secrets) everySecret.add(secret);
  maskEverySecret = undefined;
  return secrets.length > 0 ? maskOf(secrets) : undefined;
}

/** Hides the secrets of every skill, for text that cannot be traced to one skill. */
export function maskForAll(): Mask {
  return (text) => {
    maskEverySecret ??= maskOf([...everySecret]);
    return maskEverySecret(maskBound(text));
  };
}

export function maskedLog(log: Logger, mask: Mask): Logger {
  return relayLogger(log.level, ({ level, trace_id, call_id, ...written }) => {
    forwardLine(log, { level, trace_id, call_id, ...(maskJson(written, mask) as JsonObject) });
  });
}

export function maskedError(
  { code, message, suggestion, details, ...rest }: MeshError,
  mask: Mask,
): MeshError {
  return {
    ...rest,
    code,
    message: mask(code === 'EXECUTION_ERROR' ? maskCutEnd(message, [...everySecret]) : message),
    suggestion: mask(suggestion),
    details: details && (maskJson(jsonCopy(details), mask) as JsonObject),
  };
}

/** Wraps a host so that secrets are masked in its errors. A skill's output is not masked. */
const maskedHost = (host: Host, mask: Mask): Host => ({
  ...host,

  async run(run) {
    const verdict = await host.run(run);
    return verdict.ok ? verdict : { ...verdict, error: maskedError(verdict.error, mask) };
  },
});

/** The log for a skill, and the wrapper for its host. A skill without secrets pays for neither. */
export function maskingFor(manifest: Manifest, plainLog: Logger) {
  const mask = maskFor(manifest);
  const fields = privateFields(manifest);
  const maskLine: Mask | undefined =
    fields.length > 0 ? (text) => (mask ? mask(maskBound(text)) : maskBound(text)) : mask;

  return {
    log: maskLine ? maskedLog(plainLog, maskLine) : plainLog,

    wrap(bare: Host): Host {
      const host = fields.length > 0 ? notingBound(bare, fields) : bare;
      return mask ? maskedHost(host, mask) : host;
    },
  };
}
