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
