import { holdsLogin } from '../../util/urls.js';
import type { HttpRequest, NoReply, Reply, Sender } from './sender.js';

const MOST_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Follows redirects within the service's origin. Its secrets must not go to any other. */
export async function sendFollowing(
  sender: Sender,
  request: HttpRequest,
  signal: AbortSignal,
): Promise<Reply | NoReply> {
  let { path } = request;

  for (let followed = 0; ; followed++) {
    const reply = await sender.send({ ...request, path }, signal);
    const location =
      'status' in reply && REDIRECTS.includes(reply.status) && reply.headers.location;
    const next = location && URL.parse(location, sender.origin + path);

    if (!next || next.origin !== sender.origin || holdsLogin(next)) return reply;
    if (followed === MOST_REDIRECTS) return reply;
    path = next.pathname + next.search;
  }
}
