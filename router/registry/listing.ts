import type { Outcome } from '../../contracts/answer.js';
import { withoutWords } from '../../contracts/manifest/agent-skill.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import {
  DescribeRequest,
  ListRequest,
  type SkillPage,
  type SkillSummary,
} from '../../contracts/messages/agent.js';
import { reader } from '../../contracts/schema/reader.js';
import { jsonSize } from '../../util/json.js';
import { clip } from '../../util/text.js';
import type { Breakers } from '../breakers/breakers.js';
import type { Fleet } from '../fleet/fleet.js';
import { asMasked } from '../policies/as-masked.js';
import type { PolicyLookup } from '../policies/policies.js';
import type { Access } from '../teams/access.js';
import type { Rights } from '../teams/rights.js';
import type { Catalogue } from './catalogue.js';
import { whyStaged } from './releases.js';
import type { Resolver } from './resolver.js';
import type { Skill, SkillRecord } from './skill.js';

const PAGE_SIZE = 500;
const MOST_STAGED_SHOWN = 5;

const readList = reader(ListRequest, 'the request');
const readDescribe = reader(DescribeRequest, 'the request');

interface ListingNeeds {
  catalogue: Catalogue;
  resolver: Resolver;
  access: Access;
  breakers: Breakers;
  fleet: Fleet;
  policies: PolicyLookup;
  limits: { readonly maxPayload: number };
  catchUp(): Promise<void>;
}

export function listing({
  catalogue,
  resolver,
  access,
  breakers,
  fleet,
  policies,
  limits,
  catchUp,
}: ListingNeeds) {
  function stagedVersions(record: SkillRecord): SkillSummary['staged'] {
    const hosted = catalogue.versions(record.name).filter((it) => fleet.isHosted(it));

    const staged = hosted.flatMap((skill) => {
      const reason = whyStaged(catalogue, record, skill);
      const runners = fleet.liveRunners(skill).length;
      return reason ? { version: skill.manifest.version, reason, runners } : [];
    });
    return staged.length > 0 ? staged.slice(0, MOST_STAGED_SHOWN) : undefined;
  }

  function summarise(record: SkillRecord, skill: Skill): SkillSummary {
    const { name, version, owner, tags, description } = skill.manifest;

    return {
      name,
      version,
      state: record.serving ? (record.state ?? 'active') : 'staged',
      runners: fleet.liveRunners(skill).length,
      health: skill.manifest.breaker === false ? 1 : breakers.of(skill.manifest).health,
      owner,
      tags,
      description: clip(description, 300),
      staged: stagedVersions(record),
    };
  }

  async function list(body: unknown, rights: Rights): Promise<Outcome<SkillPage>> {
    const request = readList(body);
    if (!request.ok) return request;

    await catchUp();

    const { tags = [], cursor = '' } = request.data;
    const skills: SkillSummary[] = [];
    let bytes = 0;

    for (const name of catalogue.names) {
      const record = name > cursor ? catalogue.record(name) : undefined;
      const skill = record && (resolver.find({ skill: name }) ?? catalogue.current(name));
      if (!skill || !access.sees(rights, name, skill)) continue;
      if (!tags.every((tag) => skill.manifest.tags.includes(tag))) continue;

      if (skills.length === PAGE_SIZE || bytes > limits.maxPayload / 2) {
        return { ok: true, data: { skills, cursor: skills.at(-1)?.name } };
      }

      const summary = summarise(record, skill);
      skills.push(summary);
      bytes += jsonSize(summary);
    }
    return { ok: true, data: { skills } };
  }

  async function describe(body: unknown, rights: Rights): Promise<Outcome<Manifest>> {
    const request = readDescribe(body);
    if (!request.ok) return request;

    await catchUp();

    const skill = access.resolve(rights, request.data);
    if (skill.ok) return { ok: true, data: withoutWords(skill.data.manifest) };
    return skill.error.code === 'FORBIDDEN' ? access.unknown(rights, request.data.skill) : skill;
  }

  async function describeToAgent(body: unknown, rights: Rights): Promise<Outcome<Manifest>> {
    const found = await describe(body, rights);
    return found.ok ? { ok: true, data: asMasked(found.data, policies) } : found;
  }

  return { list, describe, describeToAgent };
}
