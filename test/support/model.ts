import { type Reply, startService } from './http.js';
import type { Json } from './wire.js';

/** What the model does with one request: say something, call tools, or answer as no model would. */
export type Turn =
  | string
  | { calls: [name: string, args: object | string, id?: string][]; text?: string }
  | { http: Reply }
  | { silent: true };

export const calling = (name: string, args: object | string = {}): Turn => ({
  calls: [[name, args]],
});

/** What real endpoints refuse, so that a client which sends it fails here too. */
function faultIn({ model, messages, tools }: Json): string | undefined {
  if (!model || !messages?.length) return 'model and messages are required';
  if (tools?.length === 0) return 'tools must not be empty';

  const badName = tools?.find((tool: Json) => !/^[\w-]{1,64}$/.test(tool.function.name));
  if (badName) return `invalid tool name ${badName.function.name}`;

  const open = new Set<string>();
  for (const { role, tool_calls = [], tool_call_id } of messages) {
    if (role === 'tool' && !open.delete(tool_call_id)) return `no call has the id ${tool_call_id}`;
    if (role !== 'tool' && open.size > 0) break;

    for (const call of tool_calls) {
      if (!isJson(call.function.arguments)) return `the arguments of ${call.id} are not JSON`;
      open.add(call.id);
    }
  }
  return open.size > 0 ? `no tool message answers ${[...open]}` : undefined;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const USAGE = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 };

function completion(turn: Extract<Turn, { calls: unknown }>, { model, stream }: Json, n: number) {
  const calls = turn.calls.map(([name, args, id], index) => ({
    ...(stream && { index }),
    id: id ?? `call_${n}_${index}`,
    type: 'function',
    function: { name, arguments: typeof args === 'string' ? args : JSON.stringify(args) },
  }));
  const message = { role: 'assistant', content: turn.text ?? null, tool_calls: calls[0] && calls };
  const finish_reason = calls[0] ? 'tool_calls' : 'stop';

  const envelope = (object: string, choice: object) => ({
    id: `chatcmpl-${n}`,
    object,
    created: 0,
    model,
    choices: [{ index: 0, ...choice }],
    usage: USAGE,
  });

  if (!stream) {
    const body = envelope('chat.completion', { message, finish_reason });
    return { headers: { 'content-type': 'application/json' }, body };
  }

  const chunks = [
    { delta: message, finish_reason: null },
    { delta: {}, finish_reason },
  ].map((choice) => JSON.stringify(envelope('chat.completion.chunk', choice)));
  return {
    headers: { 'content-type': 'text/event-stream' },
    body: [...chunks, '[DONE]'].map((data) => `data: ${data}\n\n`).join(''),
  };
}

const refused = (status: number, message: string) => ({ status, body: { error: { message } } });

/** An OpenAI-compatible chat endpoint on loopback that plays its turns in order, streamed or not. */
export async function startModel(...turns: (Turn | ((request: Json) => Turn))[]) {
  const key = 'sk-scripted-key';

  const { url, requests } = await startService(({ url, headers, body }): Reply | undefined => {
    if (url !== '/v1/chat/completions') return refused(404, `nothing is at ${url}`);
    if (headers.authorization !== `Bearer ${key}`) {
      return refused(401, `wrong key: ${headers.authorization}`);
    }

    const fault = faultIn(body);
    if (fault) return refused(400, fault);

    const next = turns.shift();
    const turn = typeof next === 'function' ? next(body) : next;
    if (turn === undefined) return refused(400, 'the script has no more turns');
    if (typeof turn === 'string')
      return completion({ text: turn, calls: [] }, body, requests.length);
    if ('silent' in turn) return undefined;
    return 'http' in turn ? turn.http : completion(turn, body, requests.length);
  });

  const options = { url: `${url}/v1`, name: 'scripted', apiKey: key };
  return {
    /** For `client.ask`, or for an SDK's base URL, model and key. */
    options,
    env: {
      SKILLMESH_MODEL_URL: options.url,
      SKILLMESH_MODEL: options.name,
      SKILLMESH_MODEL_API_KEY: key,
    },
    /** The body of each request so far. */
    sent: (): Json[] => requests.map(({ body }) => body),
  };
}
