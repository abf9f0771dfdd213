import type { Answer, Outcome } from '../../contracts/answer.js';
import { runnerClock } from '../calls/permit.js';
import type { Run, Verdict } from '../host.js';
import type { FromChild } from './messages.js';

export type Question = Extract<FromChild, { parent: string }>;

/** A call that a child process has been sent, and has not answered. */
export class ChildCall {
  /** Its work goes on so long after its end that nothing waits for it any more. */
  isOverdue = false;
  readonly #deadline: number;
  /** Set while the child has promised not to begin it. */
  #leaveQueue: (() => Promise<void>) | undefined;

  constructor(
    readonly run: Run,
    timeoutMs: number,
    readonly settle: (verdict: Verdict) => void,
  ) {
    this.#deadline = runnerClock() + timeoutMs;
  }

  get isQueued(): boolean {
    return this.#leaveQueue !== undefined;
  }

  /** Until when it may begin, on the wall clock, which is the only one that the child shares. */
  get beginBy(): number {
    const until = Math.min(this.run.request.start_by ?? Infinity, this.#deadline);
    return Math.floor(Date.now() + until - runnerClock());
  }

  /** If its deadline comes before its permit, the caller learns that it never started. */
  noteQueued(): void {
    if (this.#leaveQueue) return;

    const waiting = this.run.queue(
      new Promise<void>((resolve) => {
        this.#leaveQueue = () => {
          this.#leaveQueue = undefined;
          resolve();
          return waiting;
        };
      }),
    );
  }

  async answer(question: Question): Promise<Answer | Outcome> {
    if (question.op === 'invoke') return this.run.invoke(question.invocation);
    if (question.op === 'parsed') return this.run.showParsed(question.input);

    await this.#leaveQueue?.();
    return this.run.begin(async () => ({ ok: true, data: { begin_by: this.beginBy } }));
  }
}
