import { type SkillContext, SkillError } from 'skillmesh';

interface Input {
  order_id: string;
  amount_cents: number;
}

type Deps = { url: URL };

export const setup = ({ url }: { url: string }): Deps => ({ url: new URL(url) });

export default async function execute(input: Input, { deps, signal }: SkillContext<Deps>) {
  const request = { method: 'POST', body: JSON.stringify(input), signal };

  const response = await fetch(deps.url, request).catch(unheard);
  if (response.ok) return response.json().catch(unheard);

  if (response.status === 409) {
    throw new SkillError('ALREADY_REFUNDED', `Order ${input.order_id} is refunded already.`);
  }
  throw new Error(`The office answered with HTTP ${response.status}.`);
}

/** The person who approves it reads this. */
export function dryRun({ order_id, amount_cents }: Input) {
  return { summary: `Would refund ${(amount_cents / 100).toFixed(2)} EUR for order ${order_id}.` };
}

/** The money may have gone out, so a workflow must neither repeat nor undo it. */
function unheard(cause: unknown): never {
  throw new SkillError('OUTCOME_UNKNOWN', 'The office did not confirm the refund.', { cause });
}
