import type { Logger } from '../../bus/logger.js';
import type { MeshError, Outcome } from '../../contracts/answer.js';
import { failure, messageOf } from '../../contracts/errors.js';
import type { Emit } from '../../contracts/events.js';
import { isObject } from '../../contracts/json.js';
import { isSkillName } from '../../contracts/names.js';
import { Announcement, type AnnounceResult } from '../../contracts/runner-messages.js';
import { reader } from '../../contracts/schema/reader.js';
import { clip } from '../../contracts/text.js';
import type { Roster } from '../fleet/roster.js';
import type { Catalogue } from './catalogue.js';
import { register } from './register.js';

const readAnnouncement = reader(Announcement, 'the announcement');

/** Enough to overlap the writes, and few enough that calls get their turn in between. */
const AT_ONCE = 16;

interface Services {
  catalogue: Catalogue;
  roster: Roster;
  emit: Emit;
  log: Logger;
}

function rejection(announced: unknown, error: MeshError): AnnounceResult['rejected'][number] {
  const { name, version } = isObject(announced) ? announced : {};
  const text = (value: unknown) => (typeof value === 'string' ? clip(value, 128) : '');

  return { name: text(name), version: text(version), error };
}

export function announcements({ catalogue, roster, emit, log }: Services) {
  async function take(announcement: Announcement, owner: string): Promise<AnnounceResult> {
    const { runner_id, skills, revise } = announcement;
    const result: AnnounceResult = { accepted: [], rejected: [] };

    async function judge(announced: unknown) {
      const outcome = await register(catalogue, announced, { owner, revise });

      if (outcome.ok) {
        const { name, version } = outcome.data.manifest;
        result.accepted.push({ name, version });
        if (outcome.data.isNews)
          emit({ type: 'skill.registered', skill: name, version, runner_id, owner });
        return;
      }

      const rejected = rejection(announced, outcome.error);
      result.rejected.push(rejected);
      emit({
        type: 'skill.rejected',
        skill: isSkillName(rejected.name) ? rejected.name : undefined,
        version: rejected.version,
        runner_id,
        owner,
        error_code: outcome.error.code,
        message: clip(outcome.error.message, 1000),
      });
    }

    await catalogue.catchUp();
    for (let start = 0; start < skills.length; start += AT_ONCE) {
      await Promise.all(skills.slice(start, start + AT_ONCE).map(judge));
      await new Promise(setImmediate);
    }

    await roster.enrol(owner, announcement, result.accepted);
    return result;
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
