import { createRequire, register } from 'node:module';
import { fileURLToPath } from 'node:url';
import { MessageChannel, receiveMessageOnPort } from 'node:worker_threads';

/** Node keeps no list of the ES modules that it has loaded, so a loader hook names each. */
const HOOKS = `let port;
export const initialize = (data) => void (port = data);
export const load = (url, context, next) => (port.postMessage(url), next(url, context));`;

const OURS = fileURLToPath(new URL('../../', import.meta.url));

export const isUsersFile = (file: string) =>
  !file.includes('/node_modules/') && !file.startsWith(OURS);

const PATH_IN_STACK = /\/[^\s():'"]+\.(?:[cm]?[jt]sx?|json)\b/g;

/**
 * Returns a function that reports the user's files that were loaded since its last call. A file
 * that failed to load is in no cache, so it also takes those that an error's stack names.
 */
export function trackLoadedFiles(take: (files: string[]) => void): (stack?: string) => void {
  const { port1, port2 } = new MessageChannel();
  register(`data:text/javascript,${encodeURIComponent(HOOKS)}`, {
    data: port2,
    transferList: [port2],
  });

  const { cache } = createRequire(import.meta.url);
  const reported = new Set<string>();

  return (stack = '') => {
    const files = [...Object.keys(cache), ...(stack.match(PATH_IN_STACK) ?? [])];

    for (let url = receiveMessageOnPort(port1); url; url = receiveMessageOnPort(port1)) {
      if (url.message.startsWith('file:')) files.push(fileURLToPath(url.message));
    }

    const fresh = files.filter((file) => !reported.has(file) && isUsersFile(file));
    for (const file of fresh) reported.add(file);
    if (fresh.length > 0) take(fresh);
  };
}
