import {
  isSpecType,
  type ReadResourceResult,
  type Resource,
  type Server,
  type ServerContext,
} from '@modelcontextprotocol/server';
import type { Client } from '../../../agents/client.js';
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
  /** Throws a `ResourceNotFoundError` for a URI that it does not have. */
  read(uri: string, request: ClientRequest): Promise<ReadResourceResult>;
  /** They go on the first page. */
  list?(request: ClientRequest): Promise<Resource[]>;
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
  sources: ResourceSource[] = [],
): void {
  async function requestOf(context: ServerContext): Promise<ClientRequest> {
    const needs = needsOf(context);
    if (!needs) throw errorOf(noMesh());

    const directory = await directoryOf(needs.mesh);
    if (!directory.ok) throw errorOf(directory);
    return { ...needs, directory: directory.data, context };
  }

  /** A client may start before the mesh. Its lists are empty then, and it is told when they change. */
  async function pageOf<Key extends string, Item extends Record<Key, string>>(
    list: Parameters<typeof listPage<Key, Item>>[0],
    cursor: string | undefined,
    context: ServerContext,
  ) {
    const request = await requestOf(context).catch((error) => {
      if (cursor) throw error;
    });
    return { request, ...(request ? await listPage(list, cursor, request) : { items: [] }) };
  }

  server.setRequestHandler('resources/list', async ({ params }, context) => {
    const { request, items, ...rest } = await pageOf(RESOURCES, params?.cursor, context);
    const others = request && !params?.cursor ? sources.map((it) => it.list?.(request) ?? []) : [];

    return { resources: [...items, ...(await Promise.all(others)).flat()], ...rest };
  });

  server.setRequestHandler('resources/templates/list', async ({ params }, context) => {
    const { request: _, items, ...rest } = await pageOf(TEMPLATES, params?.cursor, context);
    return { resourceTemplates: items, ...rest };
  });

  server.setRequestHandler('prompts/list', async ({ params }, context) => {
    const { request: _, items, ...rest } = await pageOf(PROMPTS, params?.cursor, context);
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
