import type { Answer } from '../../contracts/answer.js';
import type { Example } from '../../contracts/manifest/manifest.js';
import { valueAt } from '../../contracts/schema/walk.js';
import { callsIn } from '../../contracts/workflow/workflow.js';
import { resolveVariables } from '../../runners/config/config.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import type { JsonObject } from '../../util/json.js';
import { differences, exampleLabel } from '../examples.js';
import { withFakeDeps } from '../testing/fake-deps.js';
import { testSource } from '../testing/test-skill.js';
import { readFakes } from './fakes.js';
import type { CheckResult, Judgement } from './result.js';

const MOST_DIFFERENCES = 10;

const NO_FAKES = 'it has no fakes, and is a workflow or not read_only';
const NO_TOKEN = 'it has a credential, and no fakes file exports a token';

const NO_EXAMPLES: CheckResult = {
  kind: 'example',
  name: 'examples',
  status: 'unproven',
  detail: 'the manifest has none',
};

function hasVariables(written: unknown): boolean {
  try {
    return Boolean(resolveVariables('endpoint', written));
  } catch {
    return false;
  }
}

function judge({ output, error }: Example, answer: Answer): Judgement {
  if (!answer.ok) {
    const { code, message } = answer.error;
    if (code === error) return { status: 'passed', detail: code };
    return { status: 'failed', detail: `expected ${error ?? 'success'}, got ${code}: ${message}` };
  }
  if (error) return { status: 'failed', detail: `expected ${error}, but the call succeeded` };

  const wrong = output === undefined ? [] : differences(output, answer.data);
  if (wrong.length === 0) return { status: 'passed' };

  const lines = wrong.map((it) => `${it.field}: expected ${it.expected}, got ${it.got}`);
  return { status: 'failed', detail: lines.slice(0, MOST_DIFFERENCES).join('; ') };
}

/**
 * Judges an example that could only be dry-run. It can fail, but not pass, since `execute` did not
 * run.
 */
function judgeDryRun(example: Example, answer: Answer, why: string): Judgement {
  if (!answer.ok && answer.error.code !== example.error) return judge(example, answer);
  return { status: 'unproven', detail: `only a dry run: ${why}` };
}

function crashIn(logs: JsonObject[]): string | undefined {
  const stack = valueAt(
    logs.findLast(({ msg }) => msg === 'skill_crashed'),
    ['err', 'stack'],
  );
  return typeof stack === 'string' ? stack : undefined;
}

/** Runs the examples in order. Rejects if the skill cannot be set up. */
export async function runExamples(real: SkillSource): Promise<CheckResult[]> {
  const { examples = [], read_only, workflow, credential, endpoint } = real.manifest;
  // Nothing would be sent, so the service's secrets need not be at hand.
  if (examples.length === 0 && endpoint && !hasVariables(endpoint)) return [NO_EXAMPLES];

  const { deps, calls, token } = await readFakes(real);
  const source = deps === undefined ? real : withFakeDeps(real, deps);
  const isFaked = workflow && (calls !== undefined || callsIn(workflow.steps).length === 0);
  const lacksToken = credential !== undefined && !token;
  const mayExecute = !lacksToken && (isFaked ?? (read_only || deps !== undefined));
  const whyNot = read_only && lacksToken ? NO_TOKEN : NO_FAKES;

  let started = false;
  const noticed = noticingStarts(source, () => (started = true));
  let skill = await testSource(noticed, { calls, token });
  const results: CheckResult[] = [];

  for (const [index, example] of examples.entries()) {
    const heldBack = !mayExecute && !example.dry_run;
    started = false;
    skill.logs.length = 0;

    const { on_behalf_of, context } = example;
    const options = { dry_run: heldBack || example.dry_run, on_behalf_of, context };
    const answer = await skill.invoke(example.input, options);

    if (workflow) started = answer.ok;
    const judgement =
      heldBack && started ? judgeDryRun(example, answer, whyNot) : judge(example, answer);

    results.push({
      kind: 'example',
      name: exampleLabel(example, index) + (example.dry_run ? ', a dry run' : ''),
      ...judgement,
      stack: judgement.status === 'failed' ? crashIn(skill.logs) : undefined,
    });

    // Its process may be stuck in a loop, which would fail the next example too.
    if (!answer.ok && answer.error.code === 'EXECUTION_TIMEOUT' && index < examples.length - 1) {
      await skill.close();
      skill = await testSource(noticed, { calls, token });
    }
  }
  await skill.close();

  return results.length > 0 ? results : [NO_EXAMPLES];
}

function noticingStarts(source: SkillSource, onStarted: () => void): SkillSource {
  return {
    ...source,
    host(services) {
      const host = source.host(services);

      return {
        ...host,
        async run(run) {
          const verdict = await host.run(run);
          if (!('started' in verdict)) onStarted();
          return verdict;
        },
      };
    },
  };
}
