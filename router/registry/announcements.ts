import { compareBuild } from 'semver';
import type { Logger } from '../../bus/logger.js';
import type { MeshError, Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import type { Emit } from '../../contracts/events.js';
import { isObject } from '../../contracts/json.js';
import type { Manifest } from '../../contracts/manifest.js';
import { isSkillName } from '../../contracts/names.js';
import { Announcement, type AnnounceResult } from '../../contracts/runner-messages.js';
import { reader } from '../../contracts/schema/reader.js';
import { clip } from '../../contracts/text.js';
import type { Breakers } from '../breakers/breakers.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Roster } from '../fleet/roster.js';
import type { Cache } from '../limits/cache.js';
import type { Access } from '../teams/access.js';
import type { Teams } from '../teams/teams.js';
import { admitWorkflow, innermostFirst } from '../workflows/admission.js';
import type { Catalogue } from './catalogue.js';
import { readManifest, register } from './register.js';
import { whyStaged } from './releases.js';
import { serveRevisions } from './revisions.js';

const readAnnouncement = reader(Announcement, 'the announcement');

/** Enough to overlap the writes, and few enough that calls get their turn in between. */
const AT_ONCE = 16;

interface Services {
  catalogue: Catalogue;
  fleet: Fleet;
  roster: Roster;
  access: Access;
  teams: Teams;
  breakers: Breakers;
  cache: Cache;
  emit: Emit;
  log: Logger;
  identity: { readonly checksIdentity: boolean };
}

async function inParts<Item>(items: Item[], work: (item: Item) => unknown): Promise<void> {
  for (let start = 0; start < items.length; start += AT_ONCE) {
    await Promise.all(items.slice(start, start + AT_ONCE).map(work));
    await new Promise(setImmediate);
  }
}

export function announcements(services: Services) {
  const { catalogue, fleet, roster, access, teams, breakers, cache, emit, log, identity } =
    services;

  async function judge(announcement: Announcement, owner: string): Promise<AnnounceResult> {
    const { runner_id, skills, staged, revise } = announcement;
    const result: AnnounceResult = { accepted: [], rejected: [] };

    // A developer may change a skill's owner, where owners are only names and nobody else hosts it.
    const mayTakeOver = (name: string) =>
      Boolean(revise && !identity.checksIdentity) &&
      catalogue
        .versions(name)
        .every((it) => fleet.liveRunners(it).every(({ record }) => record.runner_id === runner_id));

    function reject(announced: unknown, error: MeshError) {
      const text = (field: string) => {
        const value = isObject(announced) && announced[field];
        return typeof value === 'string' ? clip(value, 128) : '';
      };
      const [name, version] = [text('name'), text('version')];
      const why = { error_code: error.code, message: clip(error.message, 1000) };

      result.rejected.push({ name, version, error });
      if (error.retryable) return;

      emit({
        type: 'skill.rejected',
        skill: isSkillName(name) ? name : undefined,
        version,
        runner_id,
        owner,
        ...why,
      });
    }

    async function accept(manifest: Manifest) {
      const { name, version } = manifest;
      const source = { owner, staged, revise, mayTakeOver };

      const admitted = admitWorkflow(manifest, {
        access,
        rights: teams.ofOwner(owner),
        announced: byName,
      });
      const isNews = admitted.ok ? await register(catalogue, admitted.data, source) : admitted;
      if (!isNews.ok) return reject(manifest, isNews.error);

      result.accepted.push({ name, version });
      if (isNews.data) emit({ type: 'skill.registered', skill: name, version, runner_id, owner });
    }

    const byName = new Map<string, Manifest[]>();
    await inParts(skills, (announced) => {
      const read = readManifest(catalogue, announced, owner);
      if (!read.ok) return reject(announced, read.error);

      const versions = byName.get(read.data.name) ?? [];
      versions.push(read.data);
      byName.set(read.data.name, versions);
    });

    // Each version is judged against the one before it, so the oldest goes first.
    async function acceptAll(versions: Manifest[]) {
      for (const it of versions.sort((a, b) => compareBuild(a.version, b.version)))
        await accept(it);
    }

    const workflows = new Set(innermostFirst(byName));
    await inParts(
      [...byName.values()].filter((it) => !workflows.has(it)),
      acceptAll,
    );
    for (const versions of workflows) await acceptAll(versions);

    return result;
  }

  async function take(announcement: Announcement, owner: string): Promise<AnnounceResult> {
    const { runner_id, withdraw: withdrawn = [], revise, staged } = announcement;

    await catalogue.catchUp();
    const { accepted, rejected } = await judge(announcement, owner);

    // In this order, the version that serves has a runner all the way through.
    await roster.enrol(owner, announcement, accepted);
    const runner = fleet.get(owner, runner_id);
    if (runner && revise && !staged)
      await serveRevisions(catalogue, runner, { accepted, withdrawn });
    if (withdrawn.length > 0) await roster.withdraw(owner, runner_id, withdrawn);

    if (revise) {
      cache.clear();
      await inParts(accepted, (ref) => breakers.reset(ref));
    }

    for (const ref of accepted) {
      const [record, skill] = [
        catalogue.record(ref.name),
        catalogue.version(ref.name, ref.version),
      ];
      ref.staged = record && skill && whyStaged(catalogue, record, skill);
    }
    return { accepted, rejected };
  }

  return async (body: unknown, owner: string): Promise<Outcome<AnnounceResult>> => {
    const announcement = readAnnouncement(body);
    if (!announcement.ok) return announcement;

    try {
      return { ok: true, data: await take(announcement.data, owner) };
    } catch (error) {
      log.warn({ owner, cause: messageOf(error) }, 'announcement_not_stored');
      return failure('SKILL_UNAVAILABLE', 'The registry cannot be written just now.');
    }
  };
}
