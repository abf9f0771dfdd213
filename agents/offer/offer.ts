import type { Answer, Failure, Outcome, Warning } from '../../contracts/answer.js';
import { failure, SetupError } from '../../contracts/errors.js';
import type { Card } from '../../contracts/messages/cards.js';
import { isSkillName } from '../../contracts/names.js';
import { newId } from '../../util/ids.js';
import type { JsonObject } from '../../util/json.js';
import { clip } from '../../util/text.js';
import type { InvokeOptions } from '../invoker.js';
import {
  type ApprovalOptions,
  type CallingMesh,
  type CallOptions,
  type IntendedCall,
  invokeWithApproval,
} from './approval.js';
import { mayBeRounded, mayHaveLostDigits, readArguments } from './arguments.js';
import { estimateTokens, fit } from './budget.js';
import { FORMATS, type OfferFormat } from './formats.js';
import { toolNames } from './names.js';
import { withLongNumbersQuoted } from './quoted-numbers.js';
import { resultText } from './result-text.js';
import { type Candidate, candidateOf } from './tool.js';
import { keyOf, type ToolCall } from './tool-call.js';

export type { OfferFormat };

const DEFAULT_MAX_TOKENS = 4000;
const MOST_RECORDED_CHARACTERS = 1000;
/** A semver range that matches no version. */
const NO_VERSION = '<0.0.0-0';

type ForEachCall = Pick<
  InvokeOptions,
  'on_behalf_of' | 'session_id' | 'task_id' | 'trace_id' | 'traceparent' | 'dry_run'
>;

export interface OfferOptions<Format extends OfferFormat = OfferFormat>
  extends ForEachCall,
    ApprovalOptions {
  format: Format;
  /** The most that the tools or the prompt may take. Default: 4000. */
  maxTokens?: number;
  /** Your model's tokenizer, in place of an estimate. */
  countTokens?(text: string): number;
  /** For `ai-sdk`: false if the model or its provider takes no images in a result. Default: true. */
  images?: boolean;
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
  resolve(name: string, args: unknown): Outcome<IntendedCall>;
  /** Makes a model's call, under the decision that offered the skill. Long numbers come as strings. */
  invoke(name: string, args: unknown, options?: CallOptions): Promise<Answer>;
  /** What to tell the model of an answer: its data or error and its warnings, without base64. */
  resultText(answer: Answer): string;
}

export type Offer<Format extends OfferFormat = OfferFormat> = Calls &
  ReturnType<(typeof FORMATS)[Format]['render']>;

/**
 * Also accepts a skill's name on the mesh, since descriptions use those names and a model may copy
 * them.
 */
const named = (offered: Candidate[], name: string) =>
  offered.find((it) => it.name === name) ?? offered.find((it) => it.skill === name);

function readCall(
  offered: Candidate[],
  name: string,
  args: unknown,
): Outcome<{ intended: IntendedCall; warnings: Warning[] }> {
  const chosen = named(offered, name);
  if (!chosen) {
    return failure('SKILL_NOT_FOUND', `No skill named ${clip(name, 128)} is on offer.`, {
      suggestion: `Use one of these: ${offered.map((it) => it.name).join(', ') || 'none'}.`,
    });
  }

  const read = readArguments(args, chosen.takesDecimals ? mayHaveLostDigits : mayBeRounded);
  if (!read.ok) return read;

  const intended = { skill: chosen.skill, input: chosen.inputOf(read.data) };
  return { ok: true, data: { intended, warnings: read.warnings } };
}

/** An offer whose `invoke` gives long numbers as the client does, for the mesh's own loop. */
export function exactOffer<Format extends OfferFormat>(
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

  const { on_behalf_of, session_id, task_id, trace_id, traceparent, dry_run } = options;
  const each = { decision_id, on_behalf_of, session_id, task_id, trace_id, traceparent, dry_run };
  const scope = { session: session_id, decision: decision_id ?? newId() };

  const send = (intended: IntendedCall, more?: CallOptions) =>
    invokeWithApproval(mesh, intended, { ...each, ...more }, options);

  /**
   * Records a model's mistake as an event, by sending a call that every router is sure to refuse.
   * An unknown name is sent with a range that matches no version. Unreadable arguments are sent as
   * a string, which no skill accepts as input.
   */
  const recordRefusal = async (
    refusal: Failure,
    name: string,
    args: unknown,
    more?: CallOptions,
  ) => {
    const skill = named(offered, name)?.skill;
    if (!skill) {
      const intended = { skill: isSkillName(name) ? name : 'unreadable_name', input: {} };
      return { ...(await send(intended, { ...more, version: NO_VERSION })), ...refusal };
    }
    if (typeof args !== 'string') return refusal;

    const input = clip(args, MOST_RECORDED_CHARACTERS) as unknown as JsonObject;
    return { ...(await send({ skill, input }, more)), ...refusal };
  };

  async function call(
    name: string,
    args: unknown,
    optionsFor: (intended?: IntendedCall) => CallOptions,
  ) {
    const read = readCall(offered, name, args);
    if (!read.ok) return recordRefusal(read, name, args, optionsFor());

    const { intended, warnings } = read.data;
    const answer = await send(intended, optionsFor(intended));
    answer.warnings?.unshift(...warnings);
    return answer;
  }

  const run = (toolCall: ToolCall) =>
    call(toolCall.name, toolCall.args, (intended) => ({
      idempotency_key: intended && keyOf(toolCall, intended, scope),
      signal: toolCall.signal,
    }));

  const calls: Calls = {
    skills: offered.map(({ skill }) => skill),
    omitted: candidates.filter((it) => !offered.includes(it)).map(({ skill }) => skill),
    tokens: fitted.reduce((sum, { tokens }) => sum + tokens, tools[0] ? frameTokens : 0),
    invoke: (name, args, more = {}) => call(name, args, () => more),
    resultText,

    resolve(name, args) {
      const read = readCall(offered, name, args);
      return read.ok ? { ok: true, data: read.data.intended } : read;
    },
  };
  const runtime = { run, images: options.images ?? true };
  return { ...calls, ...render(tools, runtime) } as Calls as Offer<Format>;
}

/** An offer for a program that hands its answers to a model's SDK. */
export const offerOf: typeof exactOffer = (candidates, options, mesh) => {
  const offer = exactOffer(candidates, options, mesh);
  const invoke: Calls['invoke'] = (...call) => offer.invoke(...call).then(withLongNumbersQuoted);

  return { ...offer, invoke };
};
