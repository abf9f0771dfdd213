import { type Client, connect } from '../../agents/client.js';
import { type Bus, type ConnectionOptions, openBus } from '../../bus/connection/connection.js';
import type { Logger } from '../../platform/logger.js';

/** Whom the console acts as on a server that asks for no credentials. */
const OWN_NAME = 'console';

/** A role beside the operator's. Without a key of its own, it uses the operator's credentials. */
export interface RoleCredentials {
  name?: string;
  nkey?: string;
  creds?: string;
}

export interface ConnectionsOptions extends ConnectionOptions {
  /** In whose name changes go on the audit record. */
  operatorName?: string;
  /** Whose rights the playground has. */
  agent?: RoleCredentials;
  /** In whose name approvals are decided. */
  approver?: RoleCredentials;
}

export interface Connections {
  operator: Bus;
  operatorName: string | undefined;
  agent?: { name: string; client: Client };
  approver?: { name: string; bus: Bus };
  close(): Promise<void>;
}

/**
 * Opens a connection for each role. On a server that checks identities, the console gets only the
 * roles that it is given.
 */
export async function openConnections(
  { operatorName, agent = {}, approver = {}, ...shared }: ConnectionsOptions,
  log: Logger,
): Promise<Connections> {
  const operator = await openBus(shared, { name: 'skillmesh console', log });

  const nameOf = (part: RoleCredentials) =>
    part.name ?? (operator.checksIdentity ? undefined : OWN_NAME);
  const loginOf = ({ nkey, creds }: RoleCredentials) =>
    nkey || creds ? { ...shared, nkey, creds } : shared;

  const opened: Connections = {
    operator,
    operatorName: nameOf({ name: operatorName }),
    async close() {
      await Promise.all([opened.agent?.client.close(), opened.approver?.bus.close()]);
      await operator.close();
    },
  };

  try {
    const [agentName, approverName] = [nameOf(agent), nameOf(approver)];

    if (agentName) {
      const client = await connect({ ...loginOf(agent), agent: agentName });
      opened.agent = { name: agentName, client };
    }
    if (approverName) {
      const bus = await openBus(loginOf(approver), { name: 'skillmesh console approver' });
      opened.approver = { name: approverName, bus };
    }
    return opened;
  } catch (error) {
    await opened.close();
    throw error;
  }
}
