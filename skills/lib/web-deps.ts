import { WebClient, type WebConfig } from './web-client.js';

export interface WebDeps {
  web: WebClient;
}

export const setup = (config: WebConfig): WebDeps => ({ web: new WebClient(config) });

export const teardown = ({ web }: WebDeps): Promise<void> => web.close();
