// Reads what another mesh opens to us. Both functions throw if it cannot be asked.
import { type Static, Type } from '@sinclair/typebox';
import type { Outcome } from '../../contracts/answer.js';
import { AnyObject, Label } from '../../contracts/fields.js';
import { relayOf } from '../../contracts/manifest/relays.js';
import { SkillRef } from '../../contracts/messages/runner.js';
import { reader } from '../../contracts/schema/reader.js';
import type { JsonObject } from '../../util/json.js';
import type { Gateway } from './gateway.js';

const ANSWER_MS = 10_000;
/** A router puts up to 500 skills on a page. */
const MOST_PAGES = 100;

const Listed = Type.Object({
  ...SkillRef.properties,
  state: Type.String(),
  runners: Type.Integer(),
  tags: Type.Optional(Type.Array(Type.String())),
});
export type Listed = Omit<Static<typeof Listed>, 'state' | 'tags'>;

const Page = Type.Object({ skills: Type.Array(Type.Unknown()), cursor: Type.Optional(Label) });

const readPage = reader(Page, 'the list');
const readManifest = reader(AnyObject, 'the manifest');
const readListed = reader(Listed, 'a skill');

async function get(
  gateway: Gateway,
  path: string[],
  query: Record<string, string | undefined>,
): Promise<Outcome> {
  const answer = await gateway.ask({ path, query }, AbortSignal.timeout(ANSWER_MS));
  if ('cause' in answer) throw new Error(answer.cause);
  if (answer.ok) return answer;

  const { code, message, retryable } = answer.error;
  if (retryable || code === 'UNAUTHENTICATED') throw new Error(`${code}: ${message}`);
  return answer;
}

/** The released skills, by name. It stops at the first that is past `most`. */
export async function listSkills(gateway: Gateway, most: number): Promise<Listed[]> {
  const skills = new Map<string, Listed>();
  let cursor: string | undefined;

  for (let pages = 0; pages < MOST_PAGES; pages++) {
    const answer = await get(gateway, ['skills'], { cursor });
    const page = answer.ok ? readPage(answer.data) : answer;
    if (!page.ok) throw new Error(`its list cannot be read: ${page.error.message}`);

    for (const listed of page.data.skills.map(readListed)) {
      if (!listed.ok || !['active', 'deprecated'].includes(listed.data.state)) continue;

      const { name, version, runners, tags = [] } = listed.data;
      // Here a relay would be an ordinary tool, which no guard on its server's tools would close.
      if (relayOf({ name, tags })) continue;

      skills.set(name, { name, version, runners });
      if (skills.size > most) return [...skills.values()];
    }

    cursor = page.data.cursor;
    if (!cursor) return [...skills.values()];
  }
  throw new Error(`its list has more than ${MOST_PAGES} pages`);
}

export async function describeSkill(
  gateway: Gateway,
  { name, version }: SkillRef,
): Promise<Outcome<JsonObject>> {
  const answer = await get(gateway, ['skills', name], { version });
  return answer.ok ? readManifest(answer.data) : answer;
}
