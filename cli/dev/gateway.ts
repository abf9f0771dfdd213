import { connect } from '../../agents/client.js';
import type { Logger } from '../../platform/logger.js';
import { type ConnectionFlags, connectionOptions } from '../flags/connection.js';
import { GATEWAY_TOKEN, MAX_TOOLS } from '../flags/gateway.js';
import { openGateway } from '../gateway/open.js';

/**
 * A gateway on loopback, at `port` or, if that is taken, at any. It is the agent `anonymous`, so it
 * shares its zones, jobs and credentials with the command line.
 */
export async function devGateway(flags: ConnectionFlags, port: number, log: Logger) {
  const mesh = await connect(connectionOptions(flags));

  try {
    const gateway = await openGateway(flags, {
      link: { mesh },
      log,
      maxTools: MAX_TOOLS,
      ports: [port, 0],
      host: '127.0.0.1',
      tokenVariable: GATEWAY_TOKEN,
    });
    return { ...gateway, close: () => gateway.close().then(mesh.close) };
  } catch (error) {
    await mesh.close();
    throw error;
  }
}
