import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { JsonObject } from '../../util/json.js';
import { jsonCopy } from '../../util/json-text.js';
import { timedOut } from '../calls/timed-run.js';
import { resolveConfig } from '../config/config.js';
import {
  type Host,
  type HostServices,
  type Run,
  START_MS,
  TEARDOWN_MS,
  unstarted,
  type Verdict,
} from '../host.js';
import { cpuProfile } from '../telemetry/cpu-profile.js';
import { CallContext } from './context.js';
import type { LoadedCode } from './load-code.js';
import { changedFields } from './schemas/changes.js';
import { parseInput, parseOutput } from './schemas/parse.js';
import {
  cannotCompensate,
  cannotStart,
  fromChecked,
  fromReturned,
  fromThrown,
  plainDryRun,
} from './verdicts.js';

interface Ready {
  code: LoadedCode;
  deps: unknown;
}

interface Loadable {
  name: string;
  config(): JsonObject;
  load(): Promise<LoadedCode>;
}

function within<Value>(ms: number, what: string, work: Value): Promise<Awaited<Value>> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(
      () => reject(new Error(`${what} took more than ${ms} ms.`)),
      ms,
    ).unref();
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}

/** For what a refinement, `check` or `compensate` has thrown. The skill's `execute` has not run. */
const failedToBegin = (thrown: unknown, run: Run, ctx: CallContext): Verdict =>
  run.aborted ? timedOut() : unstarted(fromThrown(thrown, () => ctx.log));

/** The input as the skill's functions get it. */
async function inputFor({ inputSchema }: LoadedCode, run: Run): Promise<Outcome<JsonObject>> {
  const { input, guarded } = run.request;
  if (!inputSchema) return { ok: true, data: input as JsonObject };

  // A transform may change its argument.
  const sent = guarded && jsonCopy(input);
  const parsed = (await parseInput(inputSchema, input)) as Outcome<JsonObject>;
  const changed = guarded && parsed.ok && changedFields(sent, parsed.data);
  if (!changed) return parsed;

  const answer = await run.showParsed(changed);
  return answer.ok ? parsed : answer;
}

async function compensate(code: LoadedCode, run: Run, ctx: CallContext): Promise<Verdict> {
  if (!code.compensate) return cannotCompensate();

  try {
    const input = await inputFor(code, run);
    if (!input.ok) return unstarted(input);

    await code.compensate(input.data, ctx);
    return fromReturned(null);
  } catch (thrown) {
    return failedToBegin(thrown, run, ctx);
  }
}

/** Hosts a skill's functions in this process. */
export function codeHost(manifest: Manifest, load: Loadable['load'], services: HostServices): Host {
  const config = () => resolveConfig(manifest.config);
  const code = codeRunner({ name: manifest.name, config, load }, services);

  return { manifest, ...code, profile: cpuProfile };
}

/** A host without its manifest. A child process uses this directly, since it is given no manifest. */
export function codeRunner(skill: Loadable, services: HostServices): Omit<Host, 'manifest'> {
  let ready: Ready | undefined;
  let preparing: Promise<Ready> | undefined;

  /** Calls that arrive together share one load and setup. If that fails, the next call tries again. */
  function prepare(): Promise<Ready> {
    preparing ??= (async () => {
      const config = skill.config();
      const code = await within(START_MS, 'Loading', skill.load());
      ready = { code, deps: await within(START_MS, 'setup', code.setup?.(config)) };
      return ready;
    })().catch((error) => {
      preparing = undefined;
      throw error;
    });
    return preparing;
  }

  function perform({ code, deps }: Ready, run: Run): Promise<Verdict> {
    const ctx = new CallContext(run, services, deps);

    if (run.request.op === 'compensate') return compensate(code, run, ctx);
    if (code.check || code.inputSchema) return checkAndExecute(code, run, ctx);
    return execute(code, run.request.input as JsonObject, run, ctx);
  }

  async function checkAndExecute(code: LoadedCode, run: Run, ctx: CallContext): Promise<Verdict> {
    let input: JsonObject;

    try {
      const parsed = await inputFor(code, run);
      if (!parsed.ok) return unstarted(parsed);
      input = parsed.data;

      const refusal = fromChecked(await code.check?.(input, ctx));
      if (refusal) return unstarted(refusal);
    } catch (thrown) {
      return failedToBegin(thrown, run, ctx);
    }

    // A check may have taken so long that the router has given the call up.
    return run.begin(() => execute(code, input, run, ctx));
  }

  async function execute(
    code: LoadedCode,
    input: JsonObject,
    run: Run,
    ctx: CallContext,
  ): Promise<Verdict> {
    try {
      if (run.request.op === 'dry_run') {
        if (code.dryRun) return fromReturned(await code.dryRun(input, ctx));
        return plainDryRun(skill.name, run.request.input);
      }

      const returned = await code.execute(input, ctx);
      if (!code.outputSchema) return ctx.withWrites(fromReturned(returned));

      const output = await parseOutput(code.outputSchema, returned);
      return ctx.withWrites(output.ok ? fromReturned(output.data) : output);
    } catch (thrown) {
      return run.aborted ? timedOut() : ctx.withWrites(fromThrown(thrown, () => ctx.log));
    }
  }

  const begin = (it: Ready, run: Run) => run.begin(() => perform(it, run));
  const failToStart = (error: unknown) => cannotStart(skill.name, error, services.log);

  return {
    async start() {
      await prepare();
    },

    run: (run) => (ready ? begin(ready, run) : prepare().then((it) => begin(it, run), failToStart)),

    async close() {
      try {
        await within(TEARDOWN_MS, 'teardown', ready?.code.teardown?.(ready.deps));
      } catch (error) {
        services.log.error({ err: error }, 'skill_teardown_failed');
      }
    },
  };
}
