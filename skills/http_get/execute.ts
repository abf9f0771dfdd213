import type { SkillContext } from 'skillmesh';
import { clip } from '../lib/clip.js';
import type { WebDeps } from '../lib/web-deps.js';

interface Input {
  url: string;
  accept: string;
  max_chars: number;
}

export { setup, teardown } from '../lib/web-deps.js';

export default async function execute(input: Input, ctx: SkillContext<WebDeps>) {
  const { href } = ctx.deps.web.target(input.url);
  const response = await ctx.usage.upstream(ctx.deps.web.get(href, input.accept, ctx.signal));
  ctx.metrics.increment('http_get_bytes_total', response.bytes);

  return {
    url: response.url,
    status: response.status,
    content_type: response.type,
    body: clip(response.text, input.max_chars),
    truncated: response.text.length > input.max_chars,
  };
}

export function dryRun(input: Input, ctx: SkillContext<WebDeps>) {
  const { href } = ctx.deps.web.target(input.url);
  return { summary: `Would send GET ${href}`, url: href };
}
