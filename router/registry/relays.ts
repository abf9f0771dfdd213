import type { Manifest } from '../../contracts/manifest/manifest.js';
import { RENAMED_TOOLS, relayOf } from '../../contracts/manifest/relays.js';
import { isHostedTool } from '../../contracts/manifest/tool-text.js';
import { asList } from '../../util/json.js';
import type { Catalogue } from './catalogue.js';
import type { SkillRecord } from './skill.js';

/** Every registered version of the tools of a relay's server. None for an ordinary skill. */
export function toolsBeside(
  relay: Manifest,
  catalogue: Pick<Catalogue, 'versions' | 'names'>,
): Manifest[] {
  const server = relayOf(relay)?.server;
  if (!server) return [];

  const prefix = `${server}.`;
  const renamed = new Set(asList(relay[RENAMED_TOOLS]));

  return catalogue.names
    .filter((name) => name.startsWith(prefix) || renamed.has(name))
    .flatMap((name) => catalogue.versions(name).map((it) => it.manifest))
    .filter((it) => isHostedTool(it) && !relayOf(it));
}

/**
 * The state in which a new name begins, unless that is `active`. A relay may give the very data
 * that an operator has closed by disabling a tool, and must not appear unasked.
 */
export function firstStateOf(
  manifest: Manifest,
  catalogue: Catalogue,
): Pick<SkillRecord, 'state' | 'reason'> | undefined {
  const closed = toolsBeside(manifest, catalogue).find(
    ({ name }) => catalogue.record(name)?.state === 'disabled',
  );
  return closed && { state: 'disabled', reason: `its server's tool ${closed.name} was disabled` };
}
