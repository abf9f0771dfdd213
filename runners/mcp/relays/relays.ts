import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '@modelcontextprotocol/client';
import { failure } from '../../../contracts/errors.js';
import {
  type Listing,
  OFFERINGS,
  type Offering,
  RELAYS,
  type Relay,
} from '../../../contracts/manifest/relays.js';
import { toJson } from '../../../util/json-text.js';
import { clip } from '../../../util/text.js';
import { waitAtMost } from '../../../util/wait-at-most.js';
import type { Entry } from '../file/entry.js';
import { type Caller, mcpHost, type Send } from '../mcp-host.js';
import type { ServerNeeds } from '../needs.js';
import { causeIn, LIST_MS } from '../session.js';
import { ToolVersions } from '../tool-versions.js';
import { relayManifest } from './relay-manifest.js';
import { asking, sendRelay } from './requests.js';
import { needsApproval, toolGuardIn } from './settings.js';
import { survey } from './survey.js';

/** The least time between surveys, since each change makes every agent fetch its skills again. */
const SURVEY_GAP_MS = 2000;
/** A refused request makes the runner check the server, and each check asks for a survey. */
const AFTER_FAILURE_MS = 30_000;

/** The resources and prompts of one server, kept on the mesh as relays. */
export class Relays {
  readonly #hosted = new Map<Relay, { versions: ToolVersions; text: string }>();
  readonly #listings = new Map<Offering, Listing>();
  readonly #failures = new Map<Offering, { client: Client; at: number }>();
  readonly #warned = new Set<string>();
  readonly #stop = new AbortController();
  #client: Client | undefined;
  #updating: Promise<unknown> = Promise.resolve();
  #isDue = false;
  #isSurveying = false;

  constructor(
    private readonly prefix: string,
    private readonly entry: Entry,
    private readonly callerFor: (send: Send) => Caller,
    private readonly services: ServerNeeds,
  ) {}

  /**
   * Looks at what the server offers now, in the background, so that its tools wait for nothing.
   * Without a client the server is down, and its relays are withdrawn.
   */
  follow(client: Client | undefined): void {
    this.#client = client;
    this.#isDue = true;

    if (!client) for (const relay of RELAYS) this.#drop(relay);
    else if (!this.#isSurveying) void this.#keepSurveying();
  }

  /** Waits for a survey that is under way, unless it is slow. */
  async settled(): Promise<void> {
    await waitAtMost(this.#updating, SURVEY_GAP_MS);
  }

  close(): void {
    this.#client = undefined;
    this.#stop.abort();
  }

  async #keepSurveying(): Promise<void> {
    this.#isSurveying = true;

    while (this.#client && this.#isDue) {
      const client = this.#client;
      this.#isDue = false;
      this.#updating = Promise.all(OFFERINGS.map((it) => this.#update(client, it)));
      await this.#updating;
      await delay(SURVEY_GAP_MS, undefined, { ref: false });
    }
    this.#isSurveying = false;
  }

  async #update(client: Client, offering: Offering): Promise<void> {
    const capabilities = client.getServerCapabilities();
    const isOffered = Boolean(capabilities?.[offering]) && this.#isWanted(offering);
    // Suggestions are the server's data too, and nobody could approve one for each key press.
    const completes = capabilities?.completions && !needsApproval(this.entry.settings);

    if (isOffered) await this.#survey(client, offering);
    if (client !== this.#client) return;

    for (const relay of RELAYS.filter((it) => it.startsWith(offering))) {
      const listing = relay.endsWith('.list') ? this.#listings.get(offering) : undefined;

      if (isOffered && (completes || !relay.endsWith('.complete'))) this.#host(relay, listing);
      else this.#drop(relay);
    }
    void this.services.announce();
  }

  #isWanted(offering: Offering): boolean {
    const chosen = this.entry.offerings[offering];
    const guard = chosen === undefined && toolGuardIn(this.entry);
    if (!guard) return chosen !== false;

    this.#warnOnce(`mcp_${offering}_withheld`, {
      cause: `${guard} guards its tools, and would not guard its ${offering}`,
      remedy: `Set skillmesh.${offering} to true or false in its entry.`,
    });
    return false;
  }

  /** If this fails, the relays are hosted all the same, with the last listing. */
  async #survey(client: Client, offering: Offering): Promise<void> {
    const failed = this.#failures.get(offering);
    if (failed?.client === client && performance.now() - failed.at < AFTER_FAILURE_MS) return;

    const ask = asking(client, { signal: this.#stop.signal, timeout: LIST_MS });

    try {
      this.#listings.set(offering, await survey(offering, ask, this.#listings.get(offering)));
    } catch (error) {
      if (client !== this.#client) return;

      this.#failures.set(offering, { client, at: performance.now() });
      this.#warnOnce(`mcp_${offering}_unlisted`, {
        cause: clip(this.entry.mask(causeIn(error)), 500),
      });
    }
  }

  #host(relay: Relay, listing: Listing | undefined): void {
    const text = toJson(listing ?? null);
    const known = this.#hosted.get(relay);
    if (known?.text === text) return;

    const { loader } = this.services;
    const origin = `${this.entry.origin} (${relay})`;
    const versions = known?.versions ?? new ToolVersions(origin, loader);
    const read = relayManifest(this.prefix, relay, this.entry, listing);
    this.#hosted.set(relay, { versions, text });

    if (read.ok) versions.offer(read.data, (it) => mcpHost(it, this.callerFor(sendRelay(relay))));
    else void loader.take(failure('MANIFEST_INVALID', `${origin}: ${read.error.message}`));
  }

  #drop(relay: Relay): void {
    this.#hosted.get(relay)?.versions.drop();
    this.#hosted.delete(relay);
  }

  #warnOnce(event: string, fields: object): void {
    if (!this.#warned.has(event)) this.services.log.warn(fields, event);
    this.#warned.add(event);
  }
}
