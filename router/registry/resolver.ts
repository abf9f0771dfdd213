import { Range, validRange } from 'semver';
import type { Failure, Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { nearestNames } from '../../contracts/names.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Catalogue } from './catalogue.js';
import type { Skill } from './skill.js';

export interface Wanted {
  skill: string;
  version?: string;
}

/** Decides which version of a skill a request means. */
export class Resolver {
  constructor(
    private readonly catalogue: Catalogue,
    private readonly fleet: Fleet,
  ) {}

  /** The best version with a live runner or, if none has one, the best on record. */
  find({ skill: name, version }: Wanted): Skill | undefined {
    const record = this.catalogue.record(name);
    if (!record) return undefined;

    const named = this.catalogue.version(name, version ?? record.serving);
    if (named && (version || this.fleet.isHosted(named))) return named;
    if (version && !validRange(version)) return undefined;

    const range = version ? new Range(version) : undefined;
    const fitting = this.catalogue
      .versions(name)
      .filter((it) => range?.test(it.manifest.version) ?? true);
    return fitting.find((it) => this.fleet.isHosted(it)) ?? named ?? fitting[0];
  }

  findLive(wanted: Wanted): Skill | undefined {
    const skill = this.find(wanted);
    return skill && this.fleet.isHosted(skill) ? skill : undefined;
  }

  resolve(wanted: Wanted): Outcome<Skill> {
    const skill = this.find(wanted);
    return skill ? { ok: true, data: skill } : this.#notFound(wanted);
  }

  #notFound({ skill, version }: Wanted): Failure {
    if (version && !validRange(version)) {
      return failure(
        'REQUEST_INVALID',
        'version: expected a version such as 1.2.0 or a range such as ^1.2',
      );
    }

    const versions = this.catalogue
      .versions(skill)
      .slice(0, 20)
      .map((it) => it.manifest.version);
    if (version && versions.length > 0) {
      return failure(
        'SKILL_NOT_FOUND',
        `${skill} has no version ${version}. It has ${versions.join(', ')}.`,
        {
          suggestion: 'Ask for one of these versions, or for none.',
          details: { versions },
        },
      );
    }

    const nearest = nearestNames(skill, this.catalogue.names);
    return failure('SKILL_NOT_FOUND', `There is no skill named ${skill}.`, {
      suggestion: nearest.length > 0 ? `Did you mean ${nearest.join(' or ')}?` : undefined,
      details: { nearest },
    });
  }
}
