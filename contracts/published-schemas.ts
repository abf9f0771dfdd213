import { type TSchema, Type } from '@sinclair/typebox';
import { Answer, Failure, Outcome } from './answer.js';
import { ManifestSource } from './manifest/manifest.js';
import { Applied, MeshConfig } from './mesh-config.js';
import {
  PromoteRequest,
  Promotion,
  RunnerPage,
  RunnersRequest,
  Settlement,
  StateChange,
} from './messages/admin.js';
import { DescribeRequest, Invocation, ListRequest, SkillPage } from './messages/agent.js';
import {
  Approval,
  ApprovalRequest,
  Decision,
  DecisionRequest,
  PendingApprovals,
} from './messages/approval.js';
import { AuditPage, AuditQuery } from './messages/audit.js';
import { ContextRequest, Values } from './messages/context.js';
import {
  AdminCredentialAnswer,
  AdminCredentialRequest,
  CredentialAnswer,
  CredentialRequest,
} from './messages/credential.js';
import { EffectPage, EffectsChanged, EffectsRequest, RunPage } from './messages/effect.js';
import { EVENTS } from './messages/events.js';
import {
  Feedback,
  FindRequest,
  Forgetting,
  Forgotten,
  Lesson,
  Shortlist,
} from './messages/find.js';
import { Job, JobRequest } from './messages/job.js';
import { Profile, ProfileRequest } from './messages/profile.js';
import {
  CanaryRequest,
  Rollback,
  RollbackRequest,
  RolloutPage,
  RolloutStatus,
  ShadowRequest,
  StatusRequest,
} from './messages/rollout.js';
import {
  Announcement,
  AnnounceResult,
  Heartbeat,
  ParsedInput,
  Permit,
  PermitRequest,
  RenewalRequest,
  RenewedCredential,
  RunProgress,
  RunRequest,
  RunResult,
} from './messages/runner.js';
import { HookInput, HookVerdict } from './policies/hook.js';

/** The build writes each of these as `skillmesh/schemas/<name>.json`. */
export const PUBLISHED_SCHEMAS: Record<string, TSchema> = {
  manifest: ManifestSource,
  mesh: MeshConfig,
  invoke: Invocation,
  'invoke-answer': Type.Union([
    Answer,
    Type.Object({ working: Type.Literal(true), sign: Type.Optional(Type.Number()) }),
  ]),
  find: FindRequest,
  'find-answer': Outcome(Shortlist),
  feedback: Type.Union([
    Feedback,
    Type.Object(
      { reply: Type.String(), sign: Type.Number() },
      { description: 'A sign that a client sends back, to show that it still waits for a call.' },
    ),
  ]),
  'feedback-answer': Outcome(Lesson),
  list: ListRequest,
  'list-answer': Outcome(SkillPage),
  describe: DescribeRequest,
  'describe-answer': Outcome(ManifestSource),
  'admin.promote': PromoteRequest,
  'admin.promote-answer': Outcome(Promotion),
  'admin.shadow': ShadowRequest,
  'admin.shadow-answer': Outcome(RolloutStatus),
  'admin.canary': CanaryRequest,
  'admin.canary-answer': Outcome(RolloutStatus),
  'admin.rollback': RollbackRequest,
  'admin.rollback-answer': Outcome(Rollback),
  'admin.status': StatusRequest,
  'admin.status-answer': Outcome(RolloutPage),
  'admin.runners': RunnersRequest,
  'admin.runners-answer': Outcome(RunnerPage),
  'admin.state': StateChange,
  'admin.state-answer': Outcome(StateChange),
  context: ContextRequest,
  'context-answer': Outcome(Values),
  job: JobRequest,
  'job-answer': Outcome(Job),
  decision: DecisionRequest,
  'decision-answer': Outcome(Decision),
  credential: CredentialRequest,
  'credential-answer': Outcome(CredentialAnswer),
  'admin.credential': AdminCredentialRequest,
  'admin.credential-answer': Outcome(AdminCredentialAnswer),
  approval: ApprovalRequest,
  'approval-answer': Outcome(Type.Union([Approval, PendingApprovals])),
  'admin.settle': Settlement,
  'admin.settle-answer': Outcome(Settlement),
  'admin.effects': EffectsRequest,
  'admin.effects-answer': Outcome(Type.Union([RunPage, EffectPage, EffectsChanged])),
  'admin.audit': AuditQuery,
  'admin.audit-answer': Outcome(AuditPage),
  'admin.forget': Forgetting,
  'admin.forget-answer': Outcome(Forgotten),
  'admin.profile': ProfileRequest,
  'admin.profile-answer': Outcome(Profile),
  'admin.apply': MeshConfig,
  'admin.apply-answer': Outcome(Applied),
  'hook-input': HookInput,
  'hook-verdict': HookVerdict,
  nested: Type.Object({ ...Invocation.properties, parent: RunRequest.properties.id }),
  'nested-answer': Answer,
  announce: Announcement,
  'announce-answer': Outcome(AnnounceResult),
  heartbeat: Heartbeat,
  'heartbeat-answer': Failure,
  run: RunRequest,
  'run-answer': RunResult,
  'run-progress': RunProgress,
  'run-permit': PermitRequest,
  'run-permit-answer': Outcome(Permit),
  'run-parsed': ParsedInput,
  'run-parsed-answer': Outcome(Type.Null()),
  'run-renewal': RenewalRequest,
  'run-renewal-answer': Outcome(RenewedCredential),
  event: Type.Union([...EVENTS]),
  ...Object.fromEntries(EVENTS.map((event) => [`event.${event.properties.type.const}`, event])),
};
