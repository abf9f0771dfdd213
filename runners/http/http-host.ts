import type { Manifest } from '../../contracts/manifest/manifest.js';
import { toJson } from '../../util/json-text.js';
import { timedOut } from '../calls/timed-run.js';
import { cannotCompensate, cannotStart, plainDryRun } from '../code/verdicts.js';
import { asUser } from '../credentials/as-user.js';
import { withToken } from '../credentials/token-headers.js';
import type { Host, HostServices, Run, Verdict } from '../host.js';
import { callHeaders } from './call-headers.js';
import { Poster } from './poster.js';
import { resolveTarget, type Target } from './target.js';
import { fromNoReply, fromReply } from './verdicts.js';

type Ready = Target & { poster: Poster };

/** Hosts a skill whose code is an HTTP service. */
export function httpHost(manifest: Manifest, { log }: HostServices): Host {
  let ready: Ready | undefined;

  async function prepare(): Promise<Ready> {
    if (!ready) {
      const target = resolveTarget(manifest);
      ready = { ...target, poster: new Poster(target.url) };
    }
    return ready;
  }

  async function perform(target: Ready, run: Run): Promise<Verdict> {
    const { op, input } = run.request;
    if (op === 'dry_run') return plainDryRun(manifest.name, input);
    if (op === 'compensate') return cannotCompensate();
    if (!manifest.credential) return run.begin(() => post(target, run));

    return asUser(run, target.mask, (token, mask) => {
      const headers = withToken(target.headers, token);
      return run.begin(() => post({ ...target, headers, mask }, run));
    });
  }

  async function post({ poster, headers, mask }: Ready, run: Run): Promise<Verdict> {
    const { input, trace_id, call_id } = run.request;
    const allHeaders = { ...headers, ...callHeaders(run.request) };
    const reply = await poster.post(allHeaders, toJson(input), run.signal);
    if (run.aborted) return timedOut();

    const verdict = 'status' in reply ? fromReply(reply, manifest, mask) : fromNoReply(reply);

    if (!verdict.ok) {
      // Not the service's message, which may quote the input.
      const why = 'status' in reply ? { status: reply.status } : { cause: reply.cause };
      log.warn({ trace_id, call_id, error_code: verdict.error.code, ...why }, 'endpoint_failed');
    }
    return verdict;
  }

  return {
    manifest,

    async start() {
      await prepare();
    },

    run: (run) =>
      prepare().then(
        (it) => perform(it, run),
        (error) => cannotStart(manifest.name, error, log),
      ),

    async close() {
      ready?.poster.close();
    },
  };
}
