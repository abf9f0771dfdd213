import {
  isSpecType,
  type ReadResourceResult,
  type Resource,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Client } from '../../../agents/client.js';
import type { Outcome } from '../../../contracts/answer.js';
import { schemeOf } from '../../../contracts/manifest/relays.js';
import { noMesh } from '../../parts.js';
import { complete, getPrompt, readResource } from './content.js';
import { directoryOf } from './directory.js';
import { listPage } from './lists.js';
import { type ClientRequest, errorOf } from './request.js';

/** Subscriptions to single resources are not served, so they are not declared. */
export const RELAY_CAPABILITIES = {
  resources: { listChanged: true },
  prompts: { listChanged: true },
  completions: {},
};

/** Resources that are not a hosted server's. Its scheme must be among those that `addresses.ts` reserves. */
export interface ResourceSource {
  scheme: string;
  /** The few that go on the first page of `resources/list`. */
  list(mesh: Client): Promise<Resource[]>;
  /** Throws a `ResourceNotFoundError` for a URI that it does not have. */
  read(uri: string, request: ClientRequest): Promise<ReadResourceResult>;
}

type Needs = Pick<ClientRequest, 'sessionId' | 'opensUrls'> & { mesh: Client };

const RESOURCES = {
  offering: 'resources',
  relay: 'resources.list',
  field: 'resources',
  key: 'uri',
  isItem: isSpecType.Resource,
} as const;

const TEMPLATES = {
  offering: 'resources',
  relay: 'resources.templates',
  field: 'resourceTemplates',
  key: 'uriTemplate',
  isItem: isSpecType.ResourceTemplate,
} as const;

const PROMPTS = {
  offering: 'prompts',
  relay: 'prompts.list',
  field: 'prompts',
  key: 'name',
  isItem: isSpecType.Prompt,
} as const;

/** Answers the requests for resources, prompts and completions. `needsOf` gives nothing while the mesh is away. */
export function serveRelays(
  server: Server,
  needsOf: (context: ServerContext) => Needs | undefined,
  sources: ResourceSource[],
): void {
  async function tryRequestOf(context: ServerContext): Promise<Outcome<ClientRequest>> {
    const needs = needsOf(context);
    if (!needs) return noMesh();

    const directory = await directoryOf(needs.mesh);
    return directory.ok
      ? { ok: true, data: { ...needs, directory: directory.data, context } }
      : directory;
  }

  async function requestOf(context: ServerContext): Promise<ClientRequest> {
    const request = await tryRequestOf(context);
    if (!request.ok) throw errorOf(request);
    return request.data;
  }

  server.setRequestHandler('resources/list', async ({ params }, context) => {
    const request = await tryRequestOf(context);
    const { items, ...rest } = await listPage(RESOURCES, params?.cursor, request);

    const others =
      request.ok && !params?.cursor ? sources.map((it) => it.list(request.data.mesh)) : [];
    return { resources: [...items, ...(await Promise.all(others)).flat()], ...rest };
  });

  server.setRequestHandler('resources/templates/list', async ({ params }, context) => {
    const { items, ...rest } = await listPage(
      TEMPLATES,
      params?.cursor,
      await tryRequestOf(context),
    );
    return { resourceTemplates: items, ...rest };
  });

  server.setRequestHandler('prompts/list', async ({ params }, context) => {
    const { items, ...rest } = await listPage(PROMPTS, params?.cursor, await tryRequestOf(context));
    return { prompts: items, ...rest };
  });

  server.setRequestHandler('resources/read', async ({ params: { uri } }, context) => {
    const source = sources.find((it) => it.scheme === schemeOf(uri));
    const request = await requestOf(context);
    return source ? source.read(uri, request) : readResource(uri, request);
  });

  server.setRequestHandler('prompts/get', async ({ params }, context) =>
    getPrompt(params, await requestOf(context)),
  );

  server.setRequestHandler('completion/complete', async ({ params }, context) =>
    complete(params, await requestOf(context)),
  );
}
