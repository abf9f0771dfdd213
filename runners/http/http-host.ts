import { endpointOf } from '../../contracts/manifest/endpoint.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import { isObject } from '../../util/json.js';
import { timedOut } from '../calls/timed-run.js';
import { cannotCompensate, cannotStart, plainDryRun } from '../code/verdicts.js';
import type { Mask } from '../config/secrets.js';
import { asUser } from '../credentials/as-user.js';
import { type Host, type HostServices, type Run, unstarted, type Verdict } from '../host.js';
import { callHeaders } from './call-headers.js';
import { secretHider } from './quoted-secrets.js';
import { sendFollowing } from './redirects.js';
import { resolveTarget, type Target } from './request/request.js';
import { type HttpRequest, Sender } from './sender.js';
import { fromNoReply, fromReply } from './verdicts.js';

type Ready = Target & { sender: Sender };

/** Hosts a skill whose code is an HTTP service. */
export function httpHost(manifest: Manifest, { log }: HostServices): Host {
  const { method } = endpointOf(manifest);
  // After a redirect, a 429 or a failed connection no longer shows that nothing was done.
  const followsRedirects = manifest.idempotent && (method === 'GET' || method === 'HEAD');
  const hideSecrets = secretHider(manifest);
  let ready: Promise<Ready> | undefined;

  async function setUp(): Promise<Ready> {
    const target = resolveTarget(manifest);
    return { ...target, sender: await Sender.to(target.origin) };
  }

  function prepare(): Promise<Ready> {
    ready ??= setUp().catch((error) => {
      ready = undefined;
      throw error;
    });
    return ready;
  }

  async function perform({ requestFor, sender, mask }: Ready, run: Run): Promise<Verdict> {
    const { op, input } = run.request;
    if (op === 'compensate') return cannotCompensate();

    async function attempt(token: string | undefined, mask: Mask): Promise<Verdict> {
      const request = requestFor(isObject(input) ? input : {}, token);
      if (!request.ok) return unstarted(request);
      if (op === 'dry_run') return plainDryRun(manifest.name, input);

      return run.begin(() => send(sender, request.data, mask, run));
    }

    const needsToken = manifest.credential && op !== 'dry_run';
    return needsToken ? asUser(run, mask, attempt) : attempt(undefined, mask);
  }

  async function send(sender: Sender, bare: HttpRequest, mask: Mask, run: Run): Promise<Verdict> {
    const { trace_id, call_id } = run.request;
    const request = { ...bare, headers: { ...bare.headers, ...callHeaders(run.request) } };

    const reply = await (followsRedirects
      ? sendFollowing(sender, request, run.signal)
      : sender.send(request, run.signal));
    if (run.aborted) return timedOut();

    const verdict = 'status' in reply ? fromReply(reply, manifest, mask) : fromNoReply(reply);
    if (verdict.ok) return { ...verdict, data: hideSecrets(verdict.data) };

    // Not the service's message, which may quote the input.
    const why = 'status' in reply ? { status: reply.status } : { cause: reply.cause };
    log.warn({ trace_id, call_id, error_code: verdict.error.code, ...why }, 'endpoint_failed');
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
      await ready?.then(({ sender }) => sender.close()).catch(() => {});
    },
  };
}
