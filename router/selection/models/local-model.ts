import { type ChildProcess, fork } from 'node:child_process';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Vector } from '../../../selection/index.js';
import type { Model } from './model.js';

export type Reply = { vectors: Vector[] } | { fault: string };

const PROGRAM = new URL('./local-child.js', import.meta.url);
const MOST_WAITING = 64;

/** A transformers.js model in a child process, where neither its work nor a crash stops calls. */
export class LocalModel implements Model {
  readonly id: string;
  readonly #waiting: ((reply: Reply) => void)[] = [];
  #child: ChildProcess | undefined;
  #closed = false;

  constructor(private readonly name: string) {
    this.id = `local ${name}`;
  }

  async load(): Promise<void> {
    await this.embed([]);
  }

  readonly embed = async (texts: string[]): Promise<Vector[]> => {
    if (this.#closed) throw new Error('the model is closed');
    if (this.#waiting.length >= MOST_WAITING) throw new Error('too many texts wait for the model');

    const reply = await new Promise<Reply>((settle) => {
      this.#waiting.push(settle);
      this.#child ??= this.#start();
      this.#child.send(texts);
    });

    if ('fault' in reply) {
      // Only a new process loads the model again.
      this.#stop();
      throw new Error(reply.fault);
    }
    // Copied, since each is a view of the whole message.
    return reply.vectors.map((it) => it.slice());
  };

  close(): void {
    this.#closed = true;
    this.#stop();
  }

  #start(): ChildProcess {
    const model = existsSync(this.name) ? resolve(this.name) : this.name;
    const child = fork(PROGRAM, [model], {
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });

    const ended = () => this.#child === child && this.#stop();
    return child
      .on('message', (reply: Reply) => this.#child === child && this.#waiting.shift()?.(reply))
      .on('error', ended)
      .on('exit', ended);
  }

  #stop(): void {
    this.#child?.kill('SIGKILL');
    this.#child = undefined;
    for (const settle of this.#waiting.splice(0)) settle({ fault: "the model's process ended" });
  }
}
