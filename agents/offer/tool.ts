import type { Card } from '../../contracts/messages/cards.js';
import { compactSchema } from '../../contracts/schema/compact.js';
import {
  eachSchema,
  listIn,
  propertiesOf,
  type Schema,
  schemasIn,
} from '../../contracts/schema/walk.js';
import type { JsonObject } from '../../util/json.js';
import { clip } from '../../util/text.js';
import { fieldNames } from './names.js';
import { portableSchema } from './portable-schema.js';

/** A tool in a neutral form, before it is wrapped in a provider's format. */
export interface Tool {
  name: string;
  description: string;
  parameters: { type: 'object'; [keyword: string]: unknown };
}

export interface Candidate {
  skill: string;
  name: string;
  /** Forms of the same tool, from the briefest to the most detailed. */
  details: Tool[];
  takesDecimals: boolean;
  /** Gives renamed fields their own names again. */
  inputOf(args: JsonObject): JsonObject;
}

const BRIEF = 160;

function line(label: string, texts: string[] = []): string {
  const sentences = texts.map((it) => (/[\p{L}\p{N}]$/u.test(it) ? `${it}.` : it));
  return texts.length > 0 ? `${label}: ${sentences.join(' ')}` : '';
}

/**
 * Whether a field takes a number or a text, as Python's `Decimal` does, so that every digit may count.
 * For other skills a long decimal is a float, which a model often copies from an earlier result.
 */
function takesDecimals(schema: Schema): boolean {
  let found = false;

  eachSchema(schema, ({ anyOf }) => {
    const types = schemasIn(anyOf).map(({ type }) => type);
    found ||= types.includes('number') && types.includes('string');
  });
  return found;
}

function renamed(schema: Schema, aliases: Map<string, string>): Tool['parameters'] {
  const aliasOf = (name: unknown) => aliases.get(`${name}`) ?? name;

  const fields = Object.entries(propertiesOf(schema) as Record<string, Schema>).map(
    ([name, field]) => {
      // A renamed field shows its real name, since the router's errors use that, and the alias of a
      // Chinese name keeps nothing of it.
      const description = `(${name}) ${field.description ?? ''}`.trim();
      return [aliasOf(name), aliasOf(name) === name ? field : { ...field, description }];
    },
  );

  return {
    ...schema,
    type: 'object',
    properties: Object.fromEntries(fields),
    ...('required' in schema && { required: listIn(schema.required).map(aliasOf) }),
  };
}

/** `names` holds the tool name of each skill on offer. */
export function candidateOf(card: Card, names: Map<string, string>): Candidate {
  const name = names.get(card.name) ?? card.name;
  const schema = portableSchema(card.parameters);
  const aliases = fieldNames(Object.keys(propertiesOf(schema)));
  const fields = new Map([...aliases].map(([field, alias]) => [alias, field]));

  const full = renamed(schema, aliases);
  const bare = renamed(compactSchema(schema, { descriptions: false }), aliases);

  const tool = (parameters: Tool['parameters'], lines: string[]): Tool => ({
    name,
    description: lines.filter(Boolean).join('\n'),
    parameters,
  });

  const brief = [
    clip(card.description, BRIEF),
    line('Use when', card.use_when?.slice(0, 1)),
    line('Not for', card.not_for?.slice(0, 1)),
  ];
  const prerequisites = card.call_first?.flatMap((skill) => names.get(skill) ?? []).join(', ');
  const whole = [
    card.description,
    line('Use when', card.use_when),
    line('Not for', card.not_for),
    line('Call first', prerequisites ? [prerequisites] : []),
  ];
  const guided = [...whole, card.guidance ?? ''];
  const examples = line(
    'Example requests',
    card.utterances?.map((it) => `"${it}"`),
  );

  return {
    skill: card.name,
    name,
    details: [
      tool(bare, brief),
      tool(bare, whole),
      tool(full, whole),
      tool(full, guided),
      tool(full, [...guided, examples]),
    ],
    takesDecimals: takesDecimals(schema),
    inputOf: (args) =>
      Object.fromEntries(
        Object.entries(args).map(([key, value]) => [fields.get(key) ?? key, value]),
      ),
  };
}
