export type {
  Client,
  ConnectOptions,
  FindOptions,
  InvokeOptions,
  SkillTypes,
} from './agents/client.js';
export { connect } from './agents/client.js';
export type { Asked, AskOptions } from './agents/model/ask.js';
export type { ModelOptions } from './agents/model/endpoint.js';
export type { Offer, OfferOptions } from './agents/offer/offer.js';
export type { Answer, MeshError, Outcome, Warning } from './contracts/answer.js';
export type { ErrorCode } from './contracts/errors.js';
export type { Manifest } from './contracts/manifest/manifest.js';
export type { SkillPage, SkillSummary } from './contracts/messages/agent.js';
export type { Decision } from './contracts/messages/approval.js';
export type { Lesson, Shortlist } from './contracts/messages/find.js';
export type { Job } from './contracts/messages/job.js';
export type { User } from './contracts/messages/user.js';
export { parseJson, toJson } from './util/json-text.js';
