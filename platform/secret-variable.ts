let taken: string | undefined;

/**
 * Gives `SKILLMESH_SECRET_KEY`, and takes it out of the environment, where skills, their settings
 * and their child processes would find it. It is remembered for the next router of this process.
 */
export function takeSecretKey(): string | undefined {
  taken = process.env.SKILLMESH_SECRET_KEY || taken;
  delete process.env.SKILLMESH_SECRET_KEY;
  return taken;
}
