import type { Bus } from '../../bus/connection/connection.js';
import { ask } from '../../bus/messaging/messages.js';
import type { Outcome } from '../../contracts/answer.js';
import { RenewedCredential, type RunRequest } from '../../contracts/messages/runner.js';
import { reader } from '../../contracts/schema/reader.js';

const readRenewal = reader(RenewedCredential, 'the renewal');

/** Asks a running call's router for a `credential` in place of one that the service has refused. */
export type RenewCredential = (request: RunRequest) => Promise<Outcome<RenewedCredential>>;

export const renewCredentialThrough =
  (bus: Bus, replySubject = ''): RenewCredential =>
  async ({ id }) => {
    const answer = await ask(bus, replySubject, { id, renew_credential: true });
    return answer.ok ? readRenewal(answer.data) : answer;
  };
