import { once } from 'node:events';
import { existsSync } from 'node:fs';
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  SdkError,
  SdkErrorCode,
  type Transport,
} from '@modelcontextprotocol/client';
import { MAX_MESSAGE_BYTES } from '../../../contracts/limits.js';
import { asList } from '../../../util/json.js';
import { unmarkLongNumbers } from '../../../util/json-text.js';
import { eachLine } from '../../processes/lines.js';
import type { Program } from '../file/address.js';
import { incoming } from './messages.js';
import { type ProcessGroup, startGroup } from './process-group.js';

const LONGEST_LOG_LINE = 64 * 1024;

/** A program that reads and writes one message a line. */
export class StdioTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: Transport['onclose'];
  #group: ProcessGroup | undefined;

  constructor(
    private readonly program: Program,
    private readonly onOutput: (line: string) => void,
  ) {}

  async start(): Promise<void> {
    // Check first, since Node reports a missing `cwd` as a missing command.
    if (!existsSync(this.program.cwd)) throw new Error('cwd: there is no such folder');

    this.#group = startGroup(this.program);
    const { leader, ended } = this.#group;
    void ended.then(() => this.onclose?.());

    // A write fails only if the program has gone, and its calls then fail as the transport closes.
    leader.stdin.on('error', () => {});
    eachLine(leader.stdout, MAX_MESSAGE_BYTES, (line) => this.#receive(line));
    eachLine(leader.stderr, LONGEST_LOG_LINE, this.onOutput);

    await once(leader, 'spawn').catch((error: NodeJS.ErrnoException) => {
      if (error.code !== 'ENOENT' || !this.program.command.includes(' ')) throw error;
      throw new Error(`${error.message}; if command holds arguments, move them to args`);
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    const input = this.#group?.leader.stdin;
    if (!input?.writable) throw new SdkError(SdkErrorCode.NotConnected, 'it has ended');

    input.write(`${unmarkLongNumbers(JSON.stringify(message))}\n`);
  }

  async close(): Promise<void> {
    this.#group?.end();
    await this.#group?.ended;
  }

  #receive(line: string): void {
    if (line.length > MAX_MESSAGE_BYTES) {
      this.onOutput(`A message was longer than ${MAX_MESSAGE_BYTES} characters.`);
      this.#group?.end();
      return;
    }

    try {
      for (const message of asList(incoming(line))) this.onmessage?.(parseJSONRPCMessage(message));
    } catch {
      // Servers print banners and logs among their messages.
    }
  }
}
