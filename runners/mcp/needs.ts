import type { Logger } from '../../platform/logger.js';
import type { SkillLoader } from '../hosting/skill-loader.js';

/** What it takes to put a server's skills on the mesh. */
export interface ServerNeeds {
  loader: SkillLoader;
  log: Logger;
  announce(): Promise<void>;
}
