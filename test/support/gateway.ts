import { parseJson } from '../../dist/util/json-text.js';
import { type CliOptions, startCli } from './cli.js';
import type { Json } from './wire.js';

interface Asking {
  token?: string;
  /** Text goes as it is, and anything else as JSON. With a body, the default method is POST. */
  body?: unknown;
  method?: string;
  headers?: Record<string, string>;
}

/** Starts `skillmesh gateway`, on a free port unless the flags name one. */
export async function startGateway(flags: string[], options?: CliOptions) {
  const cli = startCli(['gateway', '--port', '0', ...flags], options);
  const [url] = /http:[^,]+/.exec(await cli.waitFor('The gateway is at')) as string[];

  async function ask(path: string, { token, body, method, headers }: Asking = {}) {
    const response = await fetch(url + path, {
      method: method ?? (body === undefined ? 'GET' : 'POST'),
      headers: { ...(token && { authorization: `Bearer ${token}` }), ...headers },
      body: typeof body === 'string' ? body : JSON.stringify(body),
    });

    const text = await response.text();
    const isJson = response.headers.get('content-type') === 'application/json';
    const json: Json = isJson ? parseJson(text) : undefined;
    return { status: response.status, headers: Object.fromEntries(response.headers), text, json };
  }

  return { ...cli, url, mcpUrl: new URL(`${url}/mcp`), ask };
}

export type TestGateway = Awaited<ReturnType<typeof startGateway>>;
