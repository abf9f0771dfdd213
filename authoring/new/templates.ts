import { stringify } from 'yaml';

export const manifestOf = (name: string) => `name: ${stringify(name).trim()}
version: 0.1.0

# A model chooses a skill by this text. Say what it does, and what it does not.
description: Greets a person by name, and returns the greeting as one line of text.
use_when:
  - The user asks for a greeting.
not_for:
  - Sending a message to anyone.

# Remove this if the skill changes anything, so that it is never repeated blindly.
read_only: true

input_schema:
  type: object
  required: [name]
  additionalProperties: false
  properties:
    name: { type: string, minLength: 1, maxLength: 100, description: Whom to greet. }

# Fields that are not declared here never reach the caller.
output_schema:
  type: object
  required: [greeting]
  properties:
    greeting: { type: string }

examples:
  - input: { name: Ada }
    output: { greeting: "Hello, Ada!" }
`;

const typescript = `import type { SkillContext } from 'skillmesh';

interface Input {
  name: string;
}

export default async function execute(input: Input, ctx: SkillContext) {
  ctx.log.debug('greeting');
  return { greeting: \`Hello, \${input.name}!\` };
}
`;

const javascript = `export default async function execute(input, ctx) {
  ctx.log.debug('greeting');
  return { greeting: \`Hello, \${input.name}!\` };
}
`;

const python = `def execute(inputs: dict[str, str], deps: None) -> dict[str, str]:
    return {"greeting": f"Hello, {inputs['name']}!"}
`;

export const CODE = {
  typescript: { 'execute.ts': typescript },
  javascript: { 'execute.mjs': javascript },
  python: { 'execute.py': python },
};

export type Language = keyof typeof CODE;

const SCHEMAS = {
  json: `  input_schema: {
    type: 'object',
    required: ['name'],
    additionalProperties: false,
    properties: {
      name: { type: 'string', minLength: 1, maxLength: 100, description: 'Whom to greet.' },
    },
  },

  // Fields that are not declared here never reach the caller.
  output_schema: {
    type: 'object',
    required: ['greeting'],
    properties: { greeting: { type: 'string' } },
  },`,

  zod: `  input_schema: z.strictObject({
    name: z.string().min(1).max(100).describe('Whom to greet.'),
  }),

  // Fields that are not declared here never reach the caller.
  output_schema: z.object({ greeting: z.string() }),`,
};

export type SchemaStyle = keyof typeof SCHEMAS;

/** `get_order` is exported as `getOrderSkill`, since a bare name such as `delete` may be a keyword. */
const exportName = (name: string) =>
  `${name}_skill`.replace(/[^a-z\d]+(.)/gi, (_, letter: string) => letter.toUpperCase());

/** It is both TypeScript and JavaScript. */
export const skillFileOf = (
  name: string,
  style: SchemaStyle,
) => `import { defineSkill } from 'skillmesh';
${style === 'zod' ? "import { z } from 'zod';\n" : ''}
// Each skill that this file exports is hosted, so add more beside this one.
export const ${exportName(name)} = defineSkill({
  name: '${name}',
  version: '0.1.0',

  // A model chooses a skill by this text. Say what it does, and what it does not.
  description: 'Greets a person by name, and returns the greeting as one line of text.',
  use_when: ['The user asks for a greeting.'],
  not_for: ['Sending a message to anyone.'],

  // Remove this if the skill changes anything, so that it is never repeated blindly.
  read_only: true,

${SCHEMAS[style]}

  examples: [{ input: { name: 'Ada' }, output: { greeting: 'Hello, Ada!' } }],

  execute({ name }, ctx) {
    ctx.log.debug('greeting');
    return { greeting: \`Hello, \${name}!\` };
  },
});
`;

export const pythonSkillFileOf = (name: string) => `from typing import Annotated

from pydantic import BaseModel, Field
from skillmesh import skill


# Fields that are not declared here never reach the caller.
class Greeting(BaseModel):
    greeting: str


# Each function with @skill is hosted, so add more beside this one.
@skill(
    name="${name}",
    version="0.1.0",
    # A model chooses a skill by its docstring and these. Say what it does, and what it does not.
    use_when=["The user asks for a greeting."],
    not_for=["Sending a message to anyone."],
    # Remove this if the skill changes anything, so that it is never repeated blindly.
    read_only=True,
    examples=[{"input": {"name": "Ada"}, "output": {"greeting": "Hello, Ada!"}}],
)
def greet(name: Annotated[str, Field(min_length=1, max_length=100)]) -> Greeting:
    """Greets a person by name, and returns the greeting as one line of text.

    Args:
        name: Whom to greet.
    """
    return Greeting(greeting=f"Hello, {name}!")
`;
