import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../contracts/errors.js';
import type { Origin } from '../../contracts/manifest/imported.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Logger } from '../../platform/logger.js';
import { clip } from '../../util/text.js';
import { cannotCompensate } from '../code/verdicts.js';
import type { Host, Run, Verdict } from '../host.js';
import type { SkillLoader } from '../hosting/skill-loader.js';
import { withServerNamed } from '../mcp/relays/links.js';
import { Catalogue } from './catalogue.js';
import { Gateway } from './gateway.js';
import { RemoteCall } from './remote-call.js';
import { type MeshOptions, readSettings, type Settings } from './settings.js';

const UPDATE_EVERY_MS = 5000;
/** Before an update that a refusal has caused, so that many refusals cause few of them. */
const UPDATE_PAUSE_MS = 250;

interface Services {
  loader: SkillLoader;
  log: Logger;
  announce(): Promise<void>;
}

/** Whether the other mesh has refused a call in a way that suggests that its skills have changed. */
const suggestsChange = (verdict: Verdict) =>
  !verdict.ok &&
  'started' in verdict &&
  verdict.error.details?.remote !== undefined &&
  ['SKILL_UNAVAILABLE', 'SKILL_DISABLED', 'FORBIDDEN'].includes(verdict.error.code);

/** Offers the skills of another mesh, and follows their changes. */
class MeshImport {
  /** Resolves after the first look at the other mesh, whether or not it has answered. */
  readonly started: Promise<void>;
  readonly #catalogue: Catalogue;
  readonly #log: Logger;
  readonly #timer = setInterval(() => this.#update(), UPDATE_EVERY_MS);
  #updating: Promise<void> | undefined;
  #isFollowing = true;
  /** Why the last update failed, or '' if it did not. */
  #fault: string | undefined;

  constructor(
    private readonly gateway: Gateway,
    private readonly settings: Settings,
    private readonly services: Services,
  ) {
    this.#log = services.log.child({ mesh: settings.prefix, url: settings.url });
    this.#catalogue = new Catalogue(gateway, settings, services.loader, this.#hostOf.bind(this));
    this.started = this.#update();
  }

  stopFollowing(): void {
    this.#isFollowing = false;
    clearInterval(this.#timer);
  }

  close(): Promise<void> {
    return this.gateway.close();
  }

  /** Joins the update that is under way, if there is one. */
  #update(afterMs = 0): Promise<void> {
    this.#updating ??= delay(afterMs)
      .then(() => this.#look())
      .finally(() => (this.#updating = undefined));
    return this.#updating;
  }

  async #look(): Promise<void> {
    const fault = await this.#catalogue.update().then(
      () => '',
      (error) => clip(messageOf(error), 500),
    );
    if (!this.#isFollowing) return;

    await this.services.announce();

    if (fault && fault !== this.#fault) this.#log.warn({ cause: fault }, 'mesh_unreachable');
    else if (fault !== this.#fault) this.#log.info('mesh_reached');
    this.#fault = fault;
  }

  #hostOf(manifest: Manifest, origin: Origin): Host {
    const remote = { gateway: this.gateway, mesh: this.settings.prefix, manifest, origin };

    const run = async (run: Run): Promise<Verdict> => {
      if (run.request.op === 'compensate') return cannotCompensate();

      const call = new RemoteCall(remote, run);
      const verdict = await run.begin(() => call.perform());

      // If a new version has replaced this one there, the router can then give the call to that.
      if (suggestsChange(verdict)) await run.queue(this.#update(UPDATE_PAUSE_MS));

      // Their links name their MCP servers, and one of ours may have the same name.
      return withServerNamed(remote.mesh, verdict);
    };

    return { manifest, run, start: async () => {}, close: async () => {} };
  }
}

/** Checks the options and the token's source, or throws. The result starts the import. */
export async function importOf(options: MeshOptions) {
  const settings = readSettings(options);
  await settings.token();

  const gateway = await Gateway.at(settings.url, settings.token);
  return (services: Services) => new MeshImport(gateway, settings, services);
}
