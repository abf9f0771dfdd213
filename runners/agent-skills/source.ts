import { inc, patch } from 'semver';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { JsonObject } from '../../util/json.js';
import type { SkillSource } from '../hosting/sources.js';
import { answersOf } from './answers.js';
import type { Bundle } from './bundle.js';

const MOST_VERSIONS = 1000;

/**
 * A bundle as a skill. Its files are part of its contract, so an open version ends up as the first
 * number that is free in the registry or already holds the same files, which all runners agree on.
 */
export function bundleSource(bundle: Bundle): SkillSource {
  const answer = answersOf(bundle);

  function sourceOf(manifest: Manifest): SkillSource {
    const { version } = manifest;
    const next =
      bundle.hasOpenVersion && patch(version) + 1 < MOST_VERSIONS && inc(version, 'patch');

    return {
      origin: bundle.dir,
      manifest,
      renumbered: next ? () => sourceOf({ ...manifest, version: next }) : undefined,

      host({ onFiles }) {
        onFiles?.(bundle.paths);

        return {
          manifest,
          start: async () => {},
          run: (run) => run.begin(async () => answer(run.request.input as JsonObject)),
          close: async () => {},
        };
      },
    };
  }

  return sourceOf(bundle.manifest);
}
