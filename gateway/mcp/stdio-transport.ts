import { stdin, stdout } from 'node:process';
import {
  type JSONRPCMessage,
  parseJSONRPCMessage,
  STDIO_DEFAULT_MAX_BUFFER_SIZE,
  type Transport,
} from '@modelcontextprotocol/server';
import { tryParseJson, unmarkLongNumbers } from '../../util/json-text.js';
import { requestTooLarge } from '../http/body.js';
import { withArgumentsWrapped } from './arguments.js';
import { Lines } from './lines.js';
import { Oversized } from './oversized.js';

/** One message a line. It takes the place of the SDK's transport, which rounds long numbers. */
export class StdioTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onerror?: Transport['onerror'];
  onclose?: Transport['onclose'];
  readonly #lines = new Lines();
  /** Set while the rest of a line that is too long is dropped. */
  #oversized: Oversized | undefined;
  #isClosed = false;

  async start(): Promise<void> {
    stdin.setEncoding('utf8').on('data', (piece: string) => this.#read(piece));
    stdin.on('error', (error) => this.#fail(error)).on('close', () => this.close());
    stdin.on('end', () => this.close());
    stdout.on('error', (error) => this.#fail(error));
  }

  send(message: JSONRPCMessage): Promise<void> {
    const line = `${unmarkLongNumbers(JSON.stringify(message))}\n`;

    return new Promise((resolve, reject) => {
      stdout.write(line, (error) => (error ? reject(error) : resolve()));
    });
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;

    this.#isClosed = true;
    stdin.destroy();
    this.onclose?.();
  }

  #read(piece: string): void {
    if (this.#oversized) this.#drop(this.#oversized, piece);
    else this.#take(piece);
  }

  #take(piece: string): void {
    for (const line of this.#lines.add(piece).split('\n')) {
      const message = line ? tryParseJson(line) : undefined;

      try {
        if (message !== undefined)
          this.onmessage?.(parseJSONRPCMessage(withArgumentsWrapped(message)));
      } catch (error) {
        this.onerror?.(error as Error);
      }
    }

    if (this.#lines.rest.length > STDIO_DEFAULT_MAX_BUFFER_SIZE) {
      this.#oversized = new Oversized();
      this.#oversized.add(this.#lines.rest);
      this.#lines.rest = '';
    }
  }

  #drop(oversized: Oversized, piece: string): void {
    const end = piece.indexOf('\n');
    oversized.add(end < 0 ? piece : piece.slice(0, end));
    if (end < 0) return;

    const answer = oversized.answer(requestTooLarge(STDIO_DEFAULT_MAX_BUFFER_SIZE));
    if (answer) this.send(answer).catch((error) => this.#fail(error));

    this.#oversized = undefined;
    this.#read(piece.slice(end + 1));
  }

  #fail(error: Error): void {
    if (!this.#isClosed) this.onerror?.(error);
    void this.close();
  }
}
