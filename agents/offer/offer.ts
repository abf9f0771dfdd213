import type { Answer, Failure, Outcome } from '../../contracts/answer.js';
import type { Card } from '../../contracts/cards.js';
import { failure, messageOf, SetupError } from '../../contracts/errors.js';
import { newId } from '../../contracts/ids.js';
import { isObject, type JsonObject, jsonFlaw } from '../../contracts/json.js';
import { isSkillName } from '../../contracts/names.js';
import { clip } from '../../contracts/text.js';
import type { InvokeOptions } from '../invoker.js';
import {
  type ApprovalOptions,
  type CallingMesh,
  type CallOptions,
  invokeWithApproval,
  type Wish,
} from './approval.js';
import { estimateTokens, fit } from './budget.js';
import { FORMATS, type OfferFormat } from './formats.js';
import { toolNames } from './names.js';
import { type Candidate, candidateOf } from './tool.js';
import { keyOf, type RunToolCall } from './tool-call.js';

export type { OfferFormat };

const DEFAULT_MAX_TOKENS = 4000;
const MOST_RECORDED_CHARACTERS = 1000;
/** The range that holds no version. */
const NO_VERSION = '<0.0.0-0';

type ForEachCall = Pick<
  InvokeOptions,
  'session_id' | 'task_id' | 'trace_id' | 'traceparent' | 'dry_run'
>;

export interface OfferOptions<Format extends OfferFormat = OfferFormat>
  extends ForEachCall,
    ApprovalOptions {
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
  resolve(name: string, args: unknown): Outcome<Wish>;
  /** Makes a model's call, under the decision that offered the skill. */
  invoke(name: string, args: unknown, options?: CallOptions): Promise<Answer>;
}

export type Offer<Format extends OfferFormat = OfferFormat> = Calls &
  ReturnType<(typeof FORMATS)[Format]['render']>;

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

/** Descriptions name other skills as the mesh does, and a model may follow them. */
const named = (offered: Candidate[], name: string) =>
  offered.find((it) => it.name === name || it.skill === name);

function wishOf(offered: Candidate[], name: string, args: unknown): Outcome<Wish> {
  const chosen = named(offered, name);
  if (!chosen) {
    return failure('SKILL_NOT_FOUND', `No skill named ${clip(name, 128)} is on offer.`, {
      suggestion: `Use one of these: ${offered.map((it) => it.name).join(', ') || 'none'}.`,
    });
  }

  const read = readArguments(args);
  return read.ok
    ? { ok: true, data: { skill: chosen.skill, input: chosen.inputOf(read.data) } }
    : read;
}

export function offerOf<Format extends OfferFormat>(
  { skills, decision_id }: Candidates,
  options: OfferOptions<Format>,
  mesh: CallingMesh,
): Offer<Format> {
  const { format, maxTokens = DEFAULT_MAX_TOKENS, countTokens = estimateTokens } = options;
  if (!Object.hasOwn(FORMATS, format)) {
    throw new SetupError(`The format is one of ${Object.keys(FORMATS).join(', ')}.`);
  }
  const { frame, textOf, render } = FORMATS[format as OfferFormat];

  const cards = new Map(skills.map(({ card }) => [card.name, card]));
  const names = toolNames([...cards.keys()]);
  const candidates = [...cards.values()].map((card) => candidateOf(card, names));

  const frameTokens = countTokens(frame);
  const fitted = fit(candidates, maxTokens - frameTokens, (tool) => countTokens(textOf(tool)));
  const offered = fitted.map(({ candidate }) => candidate);
  const tools = fitted.map(({ tool }) => tool);

  const { session_id, task_id, trace_id, traceparent, dry_run } = options;
  const each = { decision_id, session_id, task_id, trace_id, traceparent, dry_run };
  const scope = { session: session_id, decision: decision_id ?? newId() };

  const send = (wish: Wish, more?: CallOptions) =>
    invokeWithApproval(mesh, wish, { ...each, ...more }, options);

  /**
   * Puts a model's mistake on record, as a call that every router must refuse: a name that is not
   * on offer goes with no version that exists, and no skill takes a text as its input.
   */
  const recordRefusal = async (
    refusal: Failure,
    name: string,
    args: unknown,
    more?: CallOptions,
  ) => {
    const skill = named(offered, name)?.skill;
    if (!skill) {
      const wish = { skill: isSkillName(name) ? name : 'unreadable_name', input: {} };
      return { ...(await send(wish, { ...more, version: NO_VERSION })), ...refusal };
    }
    if (typeof args !== 'string') return refusal;

    const input = clip(args, MOST_RECORDED_CHARACTERS) as unknown as JsonObject;
    return { ...(await send({ skill, input }, more)), ...refusal };
  };

  const run: RunToolCall = async (call) => {
    const wish = wishOf(offered, call.name, call.args);
    if (!wish.ok) return recordRefusal(wish, call.name, call.args, { signal: call.signal });

    return send(wish.data, { idempotency_key: keyOf(call, wish.data, scope), signal: call.signal });
  };

  const calls: Calls = {
    skills: offered.map(({ skill }) => skill),
    omitted: candidates.filter((it) => !offered.includes(it)).map(({ skill }) => skill),
    tokens: fitted.reduce((sum, { tokens }) => sum + tokens, tools[0] ? frameTokens : 0),
    resolve: (name, args) => wishOf(offered, name, args),

    async invoke(name, args, more) {
      const wish = wishOf(offered, name, args);
      return wish.ok ? send(wish.data, more) : recordRefusal(wish, name, args, more);
    },
  };
  return { ...calls, ...render(tools, run) } as Calls as Offer<Format>;
}
