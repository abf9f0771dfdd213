import type { Answer, Outcome } from '../../contracts/answer.js';
import type { Card } from '../../contracts/cards.js';
import { failure, messageOf, SetupError } from '../../contracts/errors.js';
import { isObject, type JsonObject, jsonFlaw } from '../../contracts/json.js';
import { clip } from '../../contracts/text.js';
import type { Invoke, InvokeOptions } from '../invoker.js';
import { estimateTokens, fit } from './budget.js';
import { toolNames } from './names.js';
import { callIn, cardText, INSTRUCTIONS } from './prompt.js';
import { candidateOf, type Tool } from './tool.js';

const DEFAULT_MAX_TOKENS = 4000;

const SHAPES = {
  plain: (tool: Tool) => tool,
  openai: (tool: Tool) => ({ type: 'function' as const, function: tool }),
  anthropic: ({ parameters, ...tool }: Tool) => ({ ...tool, input_schema: parameters }),
  // Gemini's older field, `parameters`, has no way to say "any value" or "any object".
  gemini: ({ parameters, ...tool }: Tool) => ({ ...tool, parametersJsonSchema: parameters }),
};

export type OfferFormat = keyof typeof SHAPES | 'prompt';

export interface OfferOptions<Format extends OfferFormat = OfferFormat> {
  format: Format;
  /** The most that the tools or the prompt may take. Default: 4000. */
  maxTokens?: number;
  /** Your model's tokenizer, in place of an estimate. */
  countTokens?(text: string): number;
}

/** The data of a `find` answer, or part of it. */
export interface Candidates {
  decision_id?: string;
  skills: readonly { card: Card }[];
}

interface Calls {
  /** The skills on offer, and those for which the budget had no room. */
  skills: string[];
  omitted: string[];
  tokens: number;
  /** What a model's call means. `args` is an object, or the JSON text of one. */
  resolve(name: string, args: unknown): Outcome<{ skill: string; input: JsonObject }>;
  /** Makes a model's call, under the decision that offered the skill. */
  invoke(name: string, args: unknown, options?: InvokeOptions): Promise<Answer>;
}

export type Offer<Format extends OfferFormat = OfferFormat> = Calls &
  (Format extends keyof typeof SHAPES
    ? { tools: ReturnType<(typeof SHAPES)[Format]>[] }
    : { prompt: string; callIn: typeof callIn });

function readArguments(args: unknown): Outcome<JsonObject> {
  const refuse = (cause: string) =>
    failure('INPUT_INVALID_FORMAT', `The arguments are not ${cause}.`, {
      suggestion: 'Call again, with the arguments as one JSON object.',
    });

  try {
    const data = (typeof args === 'string' ? JSON.parse(args.trim() || '{}') : args) ?? {};
    if (!isObject(data)) return refuse('an object');

    const flaw = jsonFlaw(data);
    return flaw ? refuse(`safe to send: they hold ${flaw}`) : { ok: true, data };
  } catch (error) {
    return refuse(`valid JSON: ${messageOf(error)}`);
  }
}

export function offerOf<Format extends OfferFormat>(
  { skills, decision_id }: Candidates,
  { format, maxTokens = DEFAULT_MAX_TOKENS, countTokens = estimateTokens }: OfferOptions<Format>,
  invoke: Invoke,
): Offer<Format> {
  const shape = format === 'prompt' ? undefined : SHAPES[format as keyof typeof SHAPES];
  if (format !== 'prompt' && !shape) {
    throw new SetupError(`The format is one of ${Object.keys(SHAPES).join(', ')} and prompt.`);
  }

  const cards = new Map(skills.map(({ card }) => [card.name, card]));
  const names = toolNames([...cards.keys()]);
  const candidates = [...cards.values()].map((card) => candidateOf(card, names));

  const frame = countTokens(shape ? '[]' : INSTRUCTIONS);
  const fitted = fit(candidates, maxTokens - frame, (tool) =>
    countTokens(shape ? `${JSON.stringify(shape(tool))},` : cardText(tool)),
  );
  const offered = fitted.map(({ candidate }) => candidate);
  const tools = fitted.map(({ tool }) => tool);

  const resolve: Calls['resolve'] = (name, args) => {
    // Descriptions name other skills as the mesh does, and a model may follow them.
    const chosen = offered.find((it) => it.name === name || it.skill === name);
    if (!chosen) {
      return failure('SKILL_NOT_FOUND', `No skill named ${clip(name, 128)} is on offer.`, {
        suggestion: `Use one of these: ${offered.map((it) => it.name).join(', ') || 'none'}.`,
      });
    }

    const read = readArguments(args);
    return read.ok
      ? { ok: true, data: { skill: chosen.skill, input: chosen.inputOf(read.data) } }
      : read;
  };

  const calls: Calls = {
    skills: offered.map(({ skill }) => skill),
    omitted: candidates.filter((it) => !offered.includes(it)).map(({ skill }) => skill),
    tokens: fitted.reduce((sum, { tokens }) => sum + tokens, tools[0] ? frame : 0),
    resolve,

    async invoke(name, args, options) {
      const call = resolve(name, args);
      return call.ok ? invoke(call.data.skill, call.data.input, { decision_id, ...options }) : call;
    },
  };

  const rendered = shape
    ? { tools: tools.map((tool) => shape(tool)) }
    : { prompt: tools[0] ? INSTRUCTIONS + tools.map(cardText).join('') : '', callIn };
  return { ...calls, ...rendered } as Calls as Offer<Format>;
}
