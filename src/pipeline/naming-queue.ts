// Holds a sample or a client's OOM for the moment that it takes to read new processes' command lines.
import { setTimeout as sleep } from 'node:timers/promises';
import type { CommandLines } from '../owners/command-lines.ts';
import { monotonicSeconds } from '../system/clock.ts';

const POLL_MS = 2;
const LONGEST_WAIT_SECONDS = 1;

interface Item {
  /** Starts the reads, and takes their answers when it is called again. */
  name?(): void;
  deliver(): void;
}

export class NamingQueue {
  private readonly items: (Item & { addedAt: number })[] = [];
  /** Resolves when all that was added is delivered. */
  emptied = Promise.resolve();

  constructor(private readonly commandLines: CommandLines) {}

  get isEmpty(): boolean {
    return this.items.length === 0;
  }

  /** In order, and at once unless a read is under way. */
  add(item: Item): void {
    if (this.items.push({ ...item, addedAt: monotonicSeconds() }) === 1) this.emptied = this.work();
  }

  private async work(): Promise<void> {
    for (let item; (item = this.items[0]); this.items.shift()) {
      item.name?.();
      if (this.commandLines.isBusy) {
        while (this.commandLines.isBusy && monotonicSeconds() - item.addedAt < LONGEST_WAIT_SECONDS)
          await sleep(POLL_MS);
        item.name?.();
      }
      item.deliver();
    }
  }
}
