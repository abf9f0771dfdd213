import type { Command } from 'commander';
import { type ConnectionFlags, withAgentFlags } from './connection.js';
import { token, wholeNumber } from './values.js';

export const GATEWAY_PORT = 4290;
export const GATEWAY_TOKEN = 'SKILLMESH_GATEWAY_TOKEN';
export const MAX_TOOLS = 30;

export interface ServingFlags extends ConnectionFlags {
  maxTools: number;
  sessionId?: string;
  approver?: string;
  approverNkey?: string;
  approverCreds?: string;
}

/** For a command that serves the mesh's skills to clients. */
export const withServingFlags = (command: Command): Command =>
  withAgentFlags(command)
    .option(
      '--max-tools <n>',
      'with more skills, offer MCP clients a search instead',
      wholeNumber(0, 1000),
      MAX_TOOLS,
    )
    .option('--session-id <id>', 'the session whose context fills bound fields')
    .option('--approver <name>', 'ask the person at the client to approve, under this name', token)
    .option('--approver-nkey <file>', "that approver's key")
    .option('--approver-creds <file>', 'or their NATS credentials');
