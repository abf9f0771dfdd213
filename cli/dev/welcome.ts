import { allSkills } from '../../agents/all-skills.js';
import { DEFAULT_SERVER, withoutCredentials } from '../../bus/connection/connection.js';
import { relayOf } from '../../contracts/manifest/relays.js';
import type { Gateway } from '../../gateway/gateway.js';
import { clip, count } from '../../util/text.js';
import { type ConnectionFlags, withClient, withRegistry } from '../flags/connection.js';
import { note } from '../output/output.js';
import { firstCall } from './demo.js';

interface Options {
  demo?: boolean;
  metricsUrl?: string;
  consoleUrl: string;
  gateway: Pick<Gateway, 'url' | 'needsToken'>;
}

/** Says what is running and what to try next. */
export async function welcome(flags: ConnectionFlags, options: Options) {
  const { demo, metricsUrl, consoleUrl, gateway } = options;
  const server = withoutCredentials(flags.server ?? DEFAULT_SERVER);
  if (demo) await withClient(flags, firstCall);

  const listed = await withRegistry({ ...flags, all: true }, allSkills);
  const skills = (listed.ok ? listed.data : []).filter((it) => it.runners > 0);
  const names = skills.filter((it) => !relayOf(it)).map((it) => it.name);

  const curl = gateway.needsToken ? 'curl -H "Authorization: Bearer TOKEN"' : 'curl';
  const request = names.includes('echo') ? `/echo -d '{"hello": "http"}'` : '';

  const tries = [
    server !== DEFAULT_SERVER && `export NATS_URL=${server}`,
    'npx skillmesh list',
    names.includes('echo') && `npx skillmesh call echo '{"hello": "mesh"}'`,
    `${curl} ${gateway.url}/v1/skills${request}`,
    names.includes('git_commit_log') && 'npx skillmesh find "what changed in this repo lately?"',
    'npx skillmesh tail --since 5m',
    'npx skillmesh new greet_user',
  ];

  const lines = [
    `\nThe mesh is up at ${server} with ${count(skills.length, 'skill')}.`,
    names.length > 0 && `  ${clip(names.join(', '), 300)}`,
    `\nThe console is at ${consoleUrl}`,
    `The gateway is at ${gateway.url}, with MCP at ${gateway.url}/mcp`,
    metricsUrl && `Metrics are at ${metricsUrl}/metrics.`,
    '\nIn another terminal, try:',
    ...tries.map((command) => command && `  ${command}`),
    '\nCtrl-C stops it.',
  ];
  note(lines.filter(Boolean).join('\n'));
}
