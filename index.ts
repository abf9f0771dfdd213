import type { connect as connectClient } from './agents/client.js';
import type { promptModel as prompter } from './agents/model/chat.js';
import type { startRunner as runner } from './runners/runner.js';
import type { startRouter as router } from './start-router.js';

export type {
  Client,
  ConnectOptions,
  FindOptions,
  InvokeOptions,
  SkillTypes,
} from './agents/client.js';
export type { Asked, AskOptions } from './agents/model/ask.js';
export type { ModelOptions } from './agents/model/endpoint.js';
export type { Offer, OfferOptions } from './agents/offer/offer.js';
export type { Service } from './bus/service.js';
export type { Answer, MeshError, Outcome, Warning } from './contracts/answer.js';
export { type ErrorCode, SkillError } from './contracts/errors.js';
export type { Manifest } from './contracts/manifest/manifest.js';
export type { SkillPage, SkillSummary } from './contracts/messages/agent.js';
export type { Decision } from './contracts/messages/approval.js';
export type { MeshEvent } from './contracts/messages/events.js';
export type { Lesson, Shortlist } from './contracts/messages/find.js';
export type { Job } from './contracts/messages/job.js';
export type { User } from './contracts/messages/user.js';
export type { HookInput, HookVerdict } from './contracts/policies/hook.js';
export {
  defineSkill,
  type FieldProblem,
  type SkillCode,
  type SkillContext,
  type SkillDefinition,
} from './runners/code/skill-code.js';
export type { RunnerOptions } from './runners/runner.js';
export type { RouterOptions } from './start-router.js';

// Each role loads on first use, so an agent or a skill does not pay for the rest of the mesh.

/** Connects an agent to the mesh. */
export const connect: typeof connectClient = async (options) =>
  (await import('./agents/client.js')).connect(options);

/** Starts a router, which enforces contracts and spreads calls over runners. It may host skills too. */
export const startRouter: typeof router = async (options) =>
  (await import('./start-router.js')).startRouter(options);

/** Starts a runner, which hosts skills. */
export const startRunner: typeof runner = async (options) =>
  (await import('./runners/runner.js')).startRunner(options);

/** Puts one question to an OpenAI-compatible model, for skills that need one. */
export const promptModel: typeof prompter = async (prompt, model) =>
  (await import('./agents/model/chat.js')).promptModel(prompt, model);
export { parseJson, toJson } from './util/json-text.js';
