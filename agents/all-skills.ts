import type { ListRequest, SkillPage, SkillSummary } from '../contracts/agent-messages.js';
import type { Outcome } from '../contracts/answer.js';
import { allPages } from '../contracts/pages.js';

export function allSkills(
  client: { list(request: ListRequest): Promise<Outcome<SkillPage>> },
  tags?: string[],
): Promise<Outcome<SkillSummary[]>> {
  return allPages(
    (cursor) => client.list({ tags, cursor }),
    (page) => page.skills,
  );
}
