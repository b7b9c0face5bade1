// Which card a probe is calling, so that a hang or a crash can be blamed on it. The probe and the daemon each
// keep this record. After its first sample the probe keeps it in a file in memory, which the daemon reads only
// after a failure: on the channel, each of some forty updates a second would wake the daemon.
import { readSync } from 'node:fs';
import { optionalAddon } from '../system/addon.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { TRACKER_FD } from './protocol.ts';

const PAGE_BYTES = 4096;
/** The page holds the present card's number and when it was entered, then each card's seconds. native/wait.cc writes it too. */
const [CARD, SINCE, SPENT] = [0, 1, 2];

// Both take the addon. Without it, every update goes on the channel.
export const createTrackerFile = (): number | undefined => optionalAddon()?.createMemoryFile(PAGE_BYTES);
export const mapTrackerFile = (): ArrayBuffer | undefined => optionalAddon()?.mapFile(TRACKER_FD, PAGE_BYTES);

export class CallTracker {
  /** Numbered in the order of their first call, which is the same on both sides. The first is no card. */
  private readonly cards = [''];
  readonly page: Float64Array;

  constructor(memory = new ArrayBuffer(PAGE_BYTES)) {
    this.page = new Float64Array(memory);
    this.page[SINCE] = monotonicSeconds();
  }

  get card(): string {
    return this.cards[this.page[CARD]!] ?? '';
  }

  get enteredAt(): number {
    return this.page[SINCE]!;
  }

  numberOf(card: string): number {
    return this.cards.indexOf(card);
  }

  /** True the first time for each card. */
  enter(card: string): boolean {
    const { cards, page } = this;
    const now = monotonicSeconds();
    const number = cards.indexOf(card);
    page[SPENT + page[CARD]!]! += now - page[SINCE]!;
    page[CARD] = number < 0 ? cards.push(card) - 1 : number;
    page[SINCE] = now;
    return number < 0;
  }

  /** The card that took longest since the last sample. */
  slowest(): { card?: string; seconds: number } {
    const spent = this.cards.map((card, number) => ({ card, seconds: this.page[SPENT + number] ?? 0 }));
    return spent.slice(1).sort((a, b) => b.seconds - a.seconds)[0] ?? { seconds: 0 };
  }

  sampled(): void {
    this.page.fill(0, SPENT, SPENT + this.cards.length);
  }

  /** Takes over the probe's own record, if it keeps one there. */
  load(file: number): void {
    const page = new Float64Array(this.page.length);
    readSync(file, page, { position: 0 });
    if (page[SINCE]) this.page.set(page);
  }
}
