import { setTimeout as delay } from 'node:timers/promises';
import type { Client } from '../../../dist/index.js';
import type { Dice } from './dice.js';
import { Task } from './task.js';
import type { Work } from './work.js';

const TICK_MS = 20;
/** With this many seconds' worth unfinished it holds back, so a slow machine is not buried. */
const MOST_BACKLOG_S = 4;

export interface Load {
  works: Work[];
  clients: Client[];
  /** Tasks a second. */
  rate: number;
}

/** Starts tasks at a steady rate for as long as `during` takes, and waits for all of them to end. */
export async function underLoad(
  { works, clients, rate }: Load,
  name: string,
  dice: Dice,
  during: () => Promise<void>,
): Promise<Task[]> {
  const deck = works.flatMap((work) => new Array<Work>(work.share).fill(work));
  const tasks: Task[] = [];
  const unfinished = new Set<Promise<unknown>>();
  let over = false;

  function start() {
    const id = `${name}.${tasks.length}`;
    const own = dice.for(id);
    const task = new Task(id, own.pick(deck), own, clients);

    const performing: Promise<unknown> = task.perform().then(() => unfinished.delete(performing));
    unfinished.add(performing);
    tasks.push(task);
  }

  async function pace() {
    for (let due = 0; !over; await delay(TICK_MS)) {
      for (due += (rate * TICK_MS) / 1000; due >= 1; due--) {
        if (unfinished.size < rate * MOST_BACKLOG_S) start();
      }
    }
  }

  await Promise.all([pace(), during().finally(() => (over = true))]);
  await Promise.all(unfinished);
  return tasks;
}
