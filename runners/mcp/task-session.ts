import { type Client, SdkHttpError } from '@modelcontextprotocol/client';
import type { Service } from './file/address.js';
import type { Access } from './mcp-host.js';
import { rejoin } from './rejoin.js';
import { DeniedError } from './transports/denied.js';

/** MCP asks for 404, and many servers send 400. */
const NO_SESSION = [400, 404];

/** Finds a session in which a task can be reached, while connections break and tokens expire. */
export class TaskSession {
  #client: Client | undefined;
  /** The client that made the call, until the service has forgotten its session. */
  #first: Client | undefined;
  /** A second client in that session, which nobody else closes. */
  #rejoined: Client | undefined;
  /** Set once the user's token has been renewed. */
  #headers: Service['headers'] | undefined;

  /** `recognise` rejects if another session does not show the same task. */
  constructor(
    client: Client,
    private readonly access: Access,
    private readonly recognise: (other: Client) => Promise<void>,
  ) {
    this.#client = client;
    this.#first = client;
  }

  /** Makes a request, and once more with a new token if the service refuses the user's. */
  async use<Result>(ask: (client: Client) => Promise<Result>): Promise<Result> {
    try {
      return await this.#try(ask);
    } catch (error) {
      const isRefused = error instanceof DeniedError && error.status === 401;
      const renewed = isRefused && (await this.access.renewToken?.());
      if (!renewed) throw error;
      if (!renewed.ok) throw renewed.error.retryable ? new Error(renewed.error.message) : error;

      this.#headers = renewed.data;
      await this.close();
      return this.#try(ask);
    }
  }

  async close(): Promise<void> {
    this.#client = undefined;
    await this.#rejoined?.close();
  }

  async #try<Result>(ask: (client: Client) => Promise<Result>): Promise<Result> {
    if (!this.#client?.transport) this.#client = await this.#open();

    try {
      return await ask(this.#client);
    } catch (error) {
      // The service has forgotten the session, but may show the task in a new one.
      const isForgotten = error instanceof SdkHttpError && NO_SESSION.includes(error.status);
      if (isForgotten && this.#client === this.#rejoined) {
        this.#first = undefined;
        await this.close();
      }
      throw error;
    }
  }

  async #open(): Promise<Client> {
    this.#rejoined = this.#first && (await rejoin(this.#first, this.#headers));
    if (this.#rejoined) return this.#rejoined;

    const client = await this.access.reconnect();
    if (!client) throw new Error('the runner has no session with it');

    await this.recognise(client);
    return client;
  }
}
