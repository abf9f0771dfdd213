// The parts of the OpenAPI document that are the same for every caller.
import type { TObject } from '@sinclair/typebox';
import { CallFacts, Failure } from '../../contracts/answer.js';
import { AnyObject, Label } from '../../contracts/fields.js';
import { SkillPage } from '../../contracts/messages/agent.js';
import { Decision } from '../../contracts/messages/approval.js';
import {
  CredentialList,
  CredentialStatus,
  Link,
  Revoked,
} from '../../contracts/messages/credential.js';
import { Shortlist } from '../../contracts/messages/find.js';
import { Job } from '../../contracts/messages/job.js';
import { KeyBody } from '../credentials/api.js';
import { CallQuery, DescribeQuery, FindBody, ListQuery, WaitQuery } from './requests.js';

export const schemaPointer = (name: string) => `#/components/schemas/${name}`;
export const schemaRef = (name: string) => ({ $ref: schemaPointer(name) });

const json = (schema: object) => ({ 'application/json': { schema } });

export const bodyOf = (schema: object) => ({ required: true, content: json(schema) });

const successOf = (data: object) => ({
  type: 'object',
  properties: { ok: { const: true }, data },
  required: ['ok', 'data'],
});

export const answerOf = (description: string, data: object) => ({
  description,
  content: json({ allOf: [successOf(data), schemaRef('CallFacts')] }),
});

const inQuery = ({ properties }: TObject) =>
  Object.entries(properties).map(([name, schema]) => ({ name, in: 'query', schema }));

const inPath = (name: string) => ({ name, in: 'path', required: true, schema: { type: 'string' } });

const CALL_PARAMETERS = [
  // Only another mesh's runner has a use for `via`.
  ...inQuery(CallQuery).filter(({ name }) => name !== 'via'),
  { name: 'Idempotency-Key', in: 'header', schema: Label },
  { name: 'traceparent', in: 'header', schema: { type: 'string' } },
];

export const CALL_PARAMETER_REFS = CALL_PARAMETERS.map(({ name }) => ({
  $ref: `#/components/parameters/${name}`,
}));

export const OTHER_RESPONSES = { default: { $ref: '#/components/responses/Failure' } };
export const JOB_RESPONSE = { 202: { $ref: '#/components/responses/JobStarted' } };

const { id: _id, effect_report: _report, ...facts } = CallFacts.properties;

export const COMPONENTS = {
  schemas: { Failure, CallFacts: { type: 'object', properties: facts }, Job },
  parameters: Object.fromEntries(CALL_PARAMETERS.map((it) => [it.name, it])),
  responses: {
    Failure: {
      description: 'It failed. Repeat it only if error.retryable is true.',
      headers: { 'Retry-After': { schema: { type: 'integer' } } },
      content: json(schemaRef('Failure')),
    },
    JobStarted: {
      ...answerOf('A job was started.', {
        type: 'object',
        properties: { job_id: { type: 'string' } },
        required: ['job_id'],
      }),
      headers: { Location: { schema: { type: 'string' } } },
    },
  },
};

const operation = (name: string, summary: string, parameters: object[], data: object) => ({
  operationId: `skillmesh_${name}`,
  summary,
  tags: ['skillmesh'],
  parameters,
  responses: {
    200: { description: 'It succeeded.', content: json(successOf(data)) },
    ...OTHER_RESPONSES,
  },
});

const waiting = [inPath('id'), ...inQuery(WaitQuery)];
const describing = [inPath('name'), ...inQuery(DescribeQuery)];

export const OWN_PATHS = {
  '/v1/skills': { get: operation('list', 'List skills', inQuery(ListQuery), SkillPage) },
  '/v1/skills/{name}': { get: operation('describe', 'Get a manifest', describing, AnyObject) },
  '/v1/find': {
    post: { ...operation('find', 'Find skills', [], Shortlist), requestBody: bodyOf(FindBody) },
  },
  '/v1/calls/{cancel_key}': {
    delete: operation('cancel_call', 'Cancel calls in flight', [inPath('cancel_key')], {}),
  },
  '/v1/jobs/{id}': {
    get: operation('job', 'Get a job, or wait for it', waiting, schemaRef('Job')),
    delete: operation('cancel', 'Cancel a job', [inPath('id')], schemaRef('Job')),
  },
  '/v1/approvals/{id}': {
    get: operation('decision', 'Get a decision, or wait for it', waiting, Decision),
  },
  '/v1/credentials': { get: operation('credentials', 'List your credentials', [], CredentialList) },
  '/v1/credentials/{name}': {
    put: {
      ...operation('set_key', 'Store an API key', [inPath('name')], CredentialStatus),
      requestBody: bodyOf(KeyBody),
    },
    delete: operation('revoke', 'Revoke a credential', [inPath('name')], Revoked),
  },
  '/v1/credentials/{name}/link': {
    post: operation('link', 'Get a URL at which to connect an account', [inPath('name')], Link),
  },
};

export const OWN_OPERATION_IDS = Object.values(OWN_PATHS).flatMap((path) =>
  Object.values(path).map((it) => it.operationId),
);
