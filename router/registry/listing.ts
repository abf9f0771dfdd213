import {
  DescribeRequest,
  ListRequest,
  type SkillPage,
  type SkillSummary,
} from '../../contracts/agent-messages.js';
import type { Outcome } from '../../contracts/answer.js';
import { jsonSize } from '../../contracts/json.js';
import type { Manifest } from '../../contracts/manifest.js';
import { reader } from '../../contracts/schema/reader.js';
import { clip } from '../../contracts/text.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Catalogue } from './catalogue.js';
import type { Resolver } from './resolver.js';
import type { Skill } from './skill.js';

const PAGE_SIZE = 500;

const readList = reader(ListRequest, 'the request');
const readDescribe = reader(DescribeRequest, 'the request');

interface Services {
  catalogue: Catalogue;
  resolver: Resolver;
  fleet: Fleet;
  limits: { readonly maxPayload: number };
  catchUp(): Promise<void>;
}

export function listing({ catalogue, resolver, fleet, limits, catchUp }: Services) {
  function summarise(skill: Skill): SkillSummary {
    const { name, version, owner, tags, description } = skill.manifest;
    const runners = fleet.liveRunners(skill).length;

    return {
      name,
      version,
      state: 'active',
      runners,
      owner,
      tags,
      description: clip(description, 300),
    };
  }

  async function list(body: unknown): Promise<Outcome<SkillPage>> {
    const request = readList(body);
    if (!request.ok) return request;

    await catchUp();

    const { tags = [], cursor = '' } = request.data;
    const skills: SkillSummary[] = [];
    let bytes = 0;

    for (const name of catalogue.names) {
      const skill = name > cursor ? resolver.find({ skill: name }) : undefined;
      if (!skill || !tags.every((tag) => skill.manifest.tags.includes(tag))) continue;

      if (skills.length === PAGE_SIZE || bytes > limits.maxPayload / 2) {
        return { ok: true, data: { skills, cursor: skills.at(-1)?.name } };
      }

      const summary = summarise(skill);
      skills.push(summary);
      bytes += jsonSize(summary);
    }
    return { ok: true, data: { skills } };
  }

  async function describe(body: unknown): Promise<Outcome<Manifest>> {
    const request = readDescribe(body);
    if (!request.ok) return request;

    await catchUp();

    const skill = resolver.resolve(request.data);
    return skill.ok ? { ok: true, data: skill.data.manifest } : skill;
  }

  return { list, describe };
}
