import type { ListRequest, SkillPage, SkillSummary } from '../contracts/agent-messages.js';
import type { Outcome } from '../contracts/answer.js';

/** Follows the cursor through every page. */
export async function allSkills(
  client: { list(request: ListRequest): Promise<Outcome<SkillPage>> },
  tags?: string[],
): Promise<Outcome<SkillSummary[]>> {
  const skills: SkillSummary[] = [];
  let cursor: string | undefined;

  do {
    const page = await client.list({ tags, cursor });
    if (!page.ok) return page;

    skills.push(...page.data.skills);
    cursor = page.data.cursor;
  } while (cursor);

  return { ok: true, data: skills };
}
