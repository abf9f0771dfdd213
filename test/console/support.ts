import { request } from 'node:http';
import { type CliOptions, startCli } from '../support/cli.js';

interface Sent {
  method?: string;
  headers?: Record<string, string | undefined>;
  body?: string;
}

/** Unlike `fetch`, it lets a test say what Host and Origin are. */
export function send(url: string, { method = 'GET', headers = {}, body }: Sent = {}) {
  const given = Object.fromEntries(Object.entries(headers).filter(([, value]) => value));

  return new Promise<{ status?: number; headers: object; text: string }>((resolve, reject) => {
    request(url, { method, headers: given, agent: false }, async (response) => {
      const text = (await response.setEncoding('utf8').toArray()).join('');
      resolve({ status: response.statusCode, headers: response.headers, text });
    })
      .on('error', reject)
      .end(body);
  });
}

/** Asks as the console's own page does. */
export function consoleAt(url: string) {
  const post = (name: string, { headers, body = '{}' }: Sent = {}) =>
    send(`${url}/api/${name}`, { method: 'POST', headers: { origin: url, ...headers }, body });

  const ask = async (name: string, body: object = {}) =>
    JSON.parse((await post(name, { body: JSON.stringify(body) })).text);

  return { url, post, ask };
}

export async function startConsoleCli(args: string[], options?: CliOptions) {
  const cli = startCli(['console', '--port', '0', ...args], options);
  const [url] = /http:\S+\d/.exec(await cli.waitFor('The console is at')) ?? [];

  return { ...cli, ...consoleAt(url) };
}

export type RunningConsole = Awaited<ReturnType<typeof startConsoleCli>>;
