import type { Bus } from '../../bus/connection/connection.js';
import { ask } from '../../bus/messaging/messages.js';
import type { Outcome } from '../../contracts/answer.js';
import { failure } from '../../contracts/errors.js';
import { SILENT_MS } from '../../contracts/limits.js';
import type { RunRequest } from '../../contracts/messages/runner.js';

/** Asks whether a `guarded` request may start with its input as it was parsed. Never rejects. */
export type ShowParsed = (parsed: unknown, request: RunRequest) => Promise<Outcome>;

/** A router that still wants the call sends it again. */
export const unjudged = () =>
  failure('OVERLOADED', 'No router has judged the parsed input, so the call was not started.');

export const showParsedThrough =
  (bus: Bus, replySubject = ''): ShowParsed =>
  async (parsed_input, { id }) => {
    const answer = await ask(bus, replySubject, { id, parsed_input }, { timeoutMs: SILENT_MS });
    if (answer.ok) return answer;

    const { code } = answer.error;
    if (code === 'SKILL_UNAVAILABLE') return unjudged();

    return code === 'PAYLOAD_TOO_LARGE'
      ? failure(code, "The input does not fit in a message once the skill's schema has parsed it.")
      : answer;
  };
