import { endpointOf } from '../../contracts/manifest/endpoint.js';
import { placeOfRemaining, unreadFields } from '../../contracts/manifest/endpoint-templates.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { unusableDefaults } from '../../contracts/schema/defaults.js';
import { pointerSteps, valueAt } from '../../contracts/schema/walk.js';
import { isLoopback } from '../../platform/http-guard.js';
import { httpUrl } from '../../util/urls.js';
import { error, type LintContext, warning } from './rule.js';

export function* noOutputSchema({ output_schema, external_schemas }: Manifest) {
  if (output_schema) return;
  yield warning(
    'It has no output_schema.',
    external_schemas
      ? 'Declare the output, so that callers know what to expect. With external_schemas, other fields still pass.'
      : 'Declare the output, so that nothing else reaches the model.',
  );
}

/** `default: null` is how many generators say "optional", and is left alone. */
export function* badDefault({ input_schema }: Manifest) {
  for (const pointer of unusableDefaults(input_schema)) {
    const steps = [...pointerSteps(pointer), 'default'];
    if (valueAt(input_schema, steps) === null) continue;

    yield warning(
      `input_schema.${steps.join('.')} breaks its own schema, and is never filled in.`,
      'Correct the default, or remove it.',
    );
  }
}

export function* unsafeRetry({ retry, idempotent }: Manifest) {
  if (idempotent || (retry?.max_attempts ?? 1) === 1) return;

  yield warning(
    'It has retry but is not idempotent, so a call that has started is retried only if its code has compensate.',
    'Set idempotent: true if running it twice does no harm. Otherwise export compensate, or remove retry.',
  );
}

export function* idleBesideEndpoint(manifest: Manifest) {
  if (!manifest.endpoint) return;

  for (const field of ['config', 'isolation', 'metrics'] as const) {
    if (!manifest[field]) continue;

    yield warning(
      `It has an endpoint and no code, so its ${field} field does nothing.`,
      field === 'config' ? 'Remove it. Variables can go in the URL and headers.' : 'Remove it.',
    );
  }
}

export function* requestMisfits(manifest: Manifest) {
  if (!manifest.endpoint) return;
  const endpoint = endpointOf(manifest);

  for (const field of placeOfRemaining(endpoint) === 'nowhere' ? unreadFields(manifest) : []) {
    yield warning(
      `Its input has the field ${field}, which the request leaves out.`,
      'Put it in the url, a parameter or the body, or remove it from input_schema.',
    );
  }

  if (manifest.read_only && ['PUT', 'PATCH', 'DELETE'].includes(endpoint.method ?? '')) {
    yield warning(
      `It is read_only, but its method is ${endpoint.method}.`,
      'Remove read_only, since the mesh may repeat or cache such calls.',
    );
  }
}

/** An address that comes from a variable is not known here, and is not judged. */
export function* tokenInTheClear(manifest: Manifest) {
  const url = manifest.credential ? httpUrl(endpointOf(manifest).url) : undefined;
  if (url?.protocol !== 'http:' || /[$*]/.test(url.host) || isLoopback(url.hostname)) return;

  yield warning(
    `It sends users' tokens to ${url.host} without TLS.`,
    'Use https://, unless the network between the runner and the service is encrypted.',
  );
}

export function* beyondTurnBudget({ timeout_ms }: Manifest, { turnBudgetMs }: LintContext) {
  if (turnBudgetMs === undefined || timeout_ms <= turnBudgetMs) return;

  yield error(
    `Its timeout of ${timeout_ms} ms is beyond the turn budget of ${turnBudgetMs} ms.`,
    'Lower timeout_ms, or the agent gives up while the skill still runs.',
  );
}

export function* callsUpward({ layer, calls }: Manifest, { neighbours, registered }: LintContext) {
  if (layer !== 'foundation') return;

  for (const name of new Set(calls)) {
    const called = neighbours.get(name) ?? registered.get(name);

    if (!called) {
      yield warning(
        `It is a foundation skill, and the layer of ${name}, which it calls, is unknown.`,
        `Lint the folder of ${name} along with it, or name a --server that has it.`,
      );
    } else if (called.layer && called.layer !== 'foundation') {
      yield error(
        `It is a foundation skill, and calls the ${called.layer} skill ${name}.`,
        `Move it to the ${called.layer} layer, or take what it needs from ${name} as input.`,
      );
    }
  }
}
