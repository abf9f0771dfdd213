import type { Outcome } from '../../contracts/answer.js';
import type { Manifest } from '../../contracts/manifest/manifest.js';
import type { Logger } from '../../platform/logger.js';
import type { Host, HostServices } from '../host.js';

/** A skill that has been read, and can be hosted. */
export interface SkillSource {
  /** Where it comes from, for messages. */
  origin: string;
  manifest: Manifest;
  host(services: HostServices): Host;
  /** Its start could outlast a call's deadline, so it is not left to the first call. */
  startsEarly?: boolean;
  /** The same skill under its next number, if the mesh may choose one. */
  renumbered?(): SkillSource;
}

export interface FoundSkill {
  origin: string;
  source: Outcome<SkillSource>;
}

export interface ReadOptions extends Pick<HostServices, 'onFiles'> {
  /** Hosts the user's code in a child process, so that it can be loaded afresh. */
  reloadable?: boolean;
  /** Keeps the process that read a file for its skills until this aborts, which also ends a read that hangs. */
  signal?: AbortSignal;
  /** Gets what such a process prints. */
  log?: Logger;
}
