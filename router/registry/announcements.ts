import type { Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import { Announcement, type AnnounceResult } from '../../contracts/messages/runner.js';
import { reader } from '../../contracts/schema/reader.js';
import type { Logger } from '../../platform/logger.js';
import type { Breakers } from '../breakers/breakers.js';
import type { Cache } from '../limits/cache.js';
import { reviewedToolManifest, servingImport } from './holds.js';
import { inBatches } from './in-batches.js';
import { type JudgementNeeds, judge } from './judgement.js';
import { whyStaged } from './releases.js';
import { serveRevisions } from './revisions.js';
import { reviserOf } from './workspaces.js';

const readAnnouncement = reader(Announcement, 'the announcement');

interface AnnouncementNeeds extends JudgementNeeds {
  breakers: Breakers;
  cache: Cache;
  log: Logger;
}

/** Answers `skill.announce`, and enrols the runner with the skills that were accepted. */
export function announcements(services: AnnouncementNeeds) {
  const { catalogue, fleet, roster, breakers, cache, log, home } = services;

  async function take(announcement: Announcement, owner: string): Promise<AnnounceResult> {
    const { runner_id, withdraw = [] } = announcement;
    const reviser = reviserOf(announcement, home);

    await catalogue.catchUp();
    const { accepted, rejected } = await judge(announcement, owner, services);

    // A development runner has already replaced its old code with the refused code, so withdraw
    // that version.
    const refused = reviser ? rejected.filter(({ error }) => error.code === 'FORBIDDEN') : [];
    const withdrawn = [...withdraw, ...refused];

    // Enrol, switch the serving version and only then withdraw, so that the serving version always
    // has a runner.
    await roster.enrol(owner, announcement, accepted);
    const runner = fleet.get(owner, runner_id);
    if (runner && reviser && !reviser.staged)
      await serveRevisions(catalogue, runner, reviser, { accepted, withdrawn });
    if (withdrawn.length > 0) await roster.withdraw(owner, runner_id, withdrawn);

    if (reviser && accepted.length > 0) {
      cache.clear();
      await inBatches(accepted, (ref) => breakers.reset(ref));
    }

    for (const ref of accepted) {
      const [record, skill] = [
        catalogue.record(ref.name),
        catalogue.version(ref.name, ref.version),
      ];
      ref.staged = record && skill && whyStaged(catalogue, record, skill);
      if (skill && !reviser)
        ref.reviewed = reviewedToolManifest(catalogue, skill) ?? servingImport(catalogue, skill);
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
