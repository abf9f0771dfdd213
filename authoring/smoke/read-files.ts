import type { Answer } from '../../contracts/answer.js';
import { SKILL_MD } from '../../contracts/manifest/agent-skill.js';
import type { SkillSource } from '../../runners/hosting/sources.js';
import { testSource } from '../testing/test-skill.js';
import type { CheckResult } from './result.js';

const judged = (name: string, answer: Answer): CheckResult =>
  answer.ok
    ? { kind: 'example', name, status: 'passed' }
    : { kind: 'example', name, status: 'failed', detail: answer.error.message };

/** An Agent Skill has no examples, so it is asked for its instructions and for each of its files. */
export async function readFiles(source: SkillSource): Promise<CheckResult[]> {
  const skill = await testSource(source, {});
  const results = [judged('its instructions', await skill.invoke({}))];

  for (const { path } of source.manifest.agent_skill?.files ?? []) {
    if (path !== SKILL_MD) results.push(judged(path, await skill.invoke({ file: path })));
  }
  await skill.close();
  return results;
}
