import { type Command, InvalidArgumentError } from 'commander';
import { httpBaseUrl } from '../../util/urls.js';
import { GATEWAY_PORT, GATEWAY_TOKEN, withServingFlags } from '../flags/gateway.js';
import { port, several } from '../flags/values.js';
import type { GatewayFlags } from '../gateway/run.js';

/** RFC 6749 allows these characters in a scope. */
const SCOPE = /^[!#-[\]-~]+$/;

function baseUrl(text: string): string {
  const url = httpBaseUrl(text);
  if (url) return url.origin + url.pathname;

  throw new InvalidArgumentError('Expected a URL such as https://example.com, with no query.');
}

function scopes(text: string, earlier?: string[]): string[] {
  const all = several(text.replaceAll(' ', ','), earlier);
  if (all.length > 0 && all.every((scope) => SCOPE.test(scope))) return all;

  throw new InvalidArgumentError('Expected OAuth scopes, with commas between them.');
}

export function gateway(program: Command): void {
  withServingFlags(program.command('gateway'))
    .description("serve the mesh's skills over HTTP and MCP, to many users")
    .option('--port <port>', 'its port; 0 takes a free one', port, GATEWAY_PORT)
    .option('--host <host>', 'its address', '127.0.0.1')
    .option('--public-url <url>', 'where clients reach it (default: that address)', baseUrl)
    .optionsGroup('Users:')
    .option('--issuer <url>', 'take the access tokens of this OIDC or OAuth provider', baseUrl)
    .option('--audience <name>', "what a token's aud must hold; may be repeated", several)
    .option('--user-claim <name>', "the claim with the user's id", 'sub')
    .option('--groups-claim <name>', 'the claim with their groups, or a path to it', 'groups')
    .option('--scope <name>', 'a scope that clients should ask for; may be repeated', scopes)
    .option(
      '--client-id <id>',
      'its client at the issuer, by which users sign in to connect accounts',
    )
    .optionsGroup('Options:')
    .addHelpText(
      'after',
      `\nWithout --issuer, it needs a bearer token in ${GATEWAY_TOKEN} beyond loopback.\nOn a secured mesh it always needs one, and makes one if none is set.`,
    )
    .action(run);
}

async function run(flags: GatewayFlags, command: Command): Promise<void> {
  const { issuer, audience = [], approver } = flags;

  if (issuer && audience.length === 0) command.error('error: --issuer needs --audience.');
  if (!issuer && (flags.audience || flags.scope || flags.clientId)) {
    command.error('error: --audience, --scope and --client-id need --issuer.');
  }
  if (issuer && (flags.user !== undefined || flags.group)) {
    command.error('error: with --issuer, tokens name the user, not --user or --group.');
  }
  if (issuer && approver) {
    command.error('error: --approver cannot go with --issuer: nobody approves their own call.');
  }
  await (await import('../gateway/run.js')).runGateway(flags);
}
