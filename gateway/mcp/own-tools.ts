import type { Tool } from '@modelcontextprotocol/server';
import { type TObject, Type } from '@sinclair/typebox';
import { Closed, OneOf, Token } from '../../contracts/fields.js';
import { mender } from '../../contracts/input/mend.js';
import type { SkillSummary } from '../../contracts/messages/agent.js';
import { MAX_TOP_K } from '../../contracts/messages/find.js';
import { reader } from '../../contracts/schema/reader.js';
import { overviewOf } from './overview.js';

export const FIND = 'skillmesh_find';
export const CALL = 'skillmesh_call';
export const JOB = 'skillmesh_job';

const FindArguments = Closed({
  query: Type.String({ description: 'One thing to do, in a sentence, as the user would say it.' }),
  top_k: Type.Optional(Type.Integer({ minimum: 1, maximum: MAX_TOP_K })),
});

const CallArguments = Closed({
  skill: Type.String({ minLength: 1, description: `A skill's name, as ${FIND} gave it.` }),
  input: Type.Optional(
    Type.Unsafe<Record<string, unknown>>({
      type: 'object',
      additionalProperties: true,
      description: "The arguments, as the skill's input_schema describes them.",
    }),
  ),
  decision_id: Type.Optional(
    Type.String({ pattern: Token.pattern, description: 'From the search that found the skill.' }),
  ),
});

const JobArguments = Closed({
  job_id: Type.String(),
  op: Type.Optional(OneOf('wait', 'get', 'cancel')),
});

const plain = (schema: TObject): Tool['inputSchema'] => JSON.parse(JSON.stringify(schema));

/** Mends a model's slips as the router does for a skill, and then checks the arguments. */
function mendingReader<Shape extends TObject>(schema: Shape) {
  const mend = mender(plain(schema));
  const read = reader(schema, 'the arguments');

  return (args: unknown) => {
    const { value, warnings } = mend(args);
    return { ...read(value), warnings };
  };
}

export const readFind = mendingReader(FindArguments);
export const readCall = mendingReader(CallArguments);
export const readJob = mendingReader(JobArguments);

const findTool = (skills: readonly SkillSummary[]): Tool => ({
  name: FIND,
  title: 'Find skills',
  description: `Searches ${skills.length || 'the'} skills for those that fit a task, and gives each one's input_schema. Run one with ${CALL}. Search once for each step of a task, and before you say that something cannot be done.\n${overviewOf(skills)}`,
  inputSchema: plain(FindArguments),
  annotations: { readOnlyHint: true, idempotentHint: true, openWorldHint: false },
});

const CALL_TOOL: Tool = {
  name: CALL,
  title: 'Call a skill',
  description: `Runs a skill that ${FIND} has found. Do not guess names or arguments. An error says what to correct, and whether the call may be repeated.`,
  inputSchema: plain(CallArguments),
  annotations: { readOnlyHint: false, idempotentHint: false, destructiveHint: true },
};

export const JOB_TOOL: Tool = {
  name: JOB,
  title: 'Follow a job',
  description:
    'Follows a job_id that another tool gave. "wait", the default, waits for a while and gives the result or the progress. "get" does not wait. "cancel" stops the job.',
  inputSchema: plain(JobArguments),
  annotations: { readOnlyHint: false, idempotentHint: true, destructiveHint: true },
};

/**
 * Tools through which a model can find and call any skill. They are also listed while the skills
 * are not known yet, so a client that never lists again can still work.
 */
export const searchTools = (skills: readonly SkillSummary[] = []): Tool[] => [
  findTool(skills),
  CALL_TOOL,
  JOB_TOOL,
];
