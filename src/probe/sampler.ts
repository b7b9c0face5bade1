import type { Backend } from '../backends/backend.ts';
import { CallBudget } from './budget.ts';
import type { CallTracker } from './call-tracker.ts';
import { CardReader } from './card-reader.ts';
import { loadAddon, type Ticks } from '../system/addon.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { type CardReading, type NamedCard, type ProbeTask, type Sample } from './protocol.ts';

// With the one reading of each interval, these shares keep driver calls under 2% of wall time.
const LIST_SHARE = 0.013;
const PEAK_SHARE = 0.003;
const RELIST_CARDS_EVERY_SECONDS = 5;

/** Decides which driver calls to make, and when. It runs in the probe process. */
export class Sampler {
  private cards: CardReader[] = [];
  private listedCards: string[] = [];
  private cardsListedAt = -Infinity;
  private sampledAt = -Infinity;
  private readonly skipped: Set<string>;
  private readonly listBudget: CallBudget;
  private readonly peakBudget = new CallBudget(PEAK_SHARE);
  private driverSeconds = 0;

  /** `announce` and `name` must have reached the daemon when they return: the next call may never. */
  constructor(
    private readonly backend: Backend,
    private readonly task: ProbeTask,
    private readonly announce: (card: string) => void,
    private readonly name: (named: NamedCard) => void,
  ) {
    this.listBudget = new CallBudget(task.listShare ?? LIST_SHARE);
    this.skipped = new Set(task.skipCards);
  }

  /** The quick look between two samples, for peaks. */
  readPeaks(): void {
    if (this.peakBudget.creditSeconds <= 0) return;
    const now = monotonicSeconds();
    for (const card of this.cards) {
      if (card.problem || card.isAsleep(now)) continue;
      this.announce(card.card.id);
      card.attempt(now, () => card.readers.forEach((one) => one.readMemory()));
    }
    this.announce('');
    this.spendOnPeaks(monotonicSeconds() - now);
  }

  /**
   * Makes those looks in the addon, which saves a fifth of the probe's CPU. `readPeaks` makes them all where any
   * card may sleep or has parts, and after a failure.
   */
  watchPeaks(ticks: Ticks, tracker: CallTracker): void {
    const readers = this.cards.flatMap((card) => card.gaugedReader(this.sampledAt) ?? []);
    const budgetSeconds = this.peakBudget.creditSeconds;
    if (readers.length < this.cards.length || budgetSeconds <= 0) return;
    const gauges = readers.map(({ device }) => device.gauge!);
    const slots = new Float64Array(2 * readers.length);
    this.cards.forEach(({ card }, at) => (slots[2 * at] = tracker.numberOf(card.id)));
    this.spendOnPeaks(loadAddon().watchPeaks(gauges, slots, tracker.page, { ...ticks, budgetSeconds }));
    readers.forEach((reader, at) => slots[2 * at + 1] && reader.notePeak(slots[2 * at + 1]!));
  }

  /** `pastTime` is given while the demo replays its past. */
  sample(pastTime?: number): Sample {
    const now = (this.sampledAt = monotonicSeconds());
    const time = pastTime ?? Date.now() / 1000;
    if (now - this.cardsListedAt >= RELIST_CARDS_EVERY_SECONDS || this.backend.cardsChanged?.())
      this.listCards(now);

    // Oldest lists first, so that the budget goes round.
    const ordered = this.cards.toSorted((a, b) => a.listedAt - b.listedAt || 0);
    const cards = ordered.map((card) => this.readCard(card, now, time, pastTime !== undefined));
    this.announce('');
    if (cards.length > 0 && cards.every(({ devices }) => devices[0]?.asleep)) this.backend.release?.();

    for (const { id, problem } of cards) if (problem) this.skipped.add(id);
    this.cards = this.cards.filter(({ problem }) => !problem);
    const { driverSeconds, listedCards } = this;
    this.driverSeconds = 0;
    const clock = pastTime === undefined ? { monotonic: now } : { past: true };
    return { time, driverSeconds, listedCards, cards, ...clock };
  }

  private spendOnPeaks(seconds: number): void {
    this.peakBudget.spend(seconds);
    this.driverSeconds += seconds;
  }

  private listCards(now: number): void {
    const known = new Map(this.cards.map((reader) => [reader.card.id, reader]));
    const listed = this.backend.listCards();
    this.listedCards = listed.map(({ id }) => id);
    this.cards = listed
      .filter(({ id }) => !this.skipped.has(id) && (this.task.onlyCard ?? id) === id)
      .map((card) => known.get(card.id)?.relist(card) ?? new CardReader(card, this.name));
    this.cardsListedAt = now;
  }

  private readCard(card: CardReader, now: number, time: number, isPast: boolean): CardReading {
    const { id } = card.card;
    if (!isPast) this.announce(id);
    if (card.problem) return { id, devices: card.takeXids(), problem: card.problem };
    if (card.isAsleep(now)) return { id, devices: card.sleepingReadings(), problem: card.problem };
    const startedAt = monotonicSeconds();
    const devices = card.attempt(now, () => {
      for (const reader of card.readers) {
        reader.readMemory();
        const isFirst = reader.listedAt === -Infinity || isPast;
        if (
          isFirst ||
          (reader.wantsList(now, this.task.intervalSeconds) && this.listBudget.creditSeconds > 0)
        ) {
          const listStartedAt = monotonicSeconds();
          reader.readList(now, time);
          if (!isPast) this.listBudget.spend(monotonicSeconds() - listStartedAt);
        }
        reader.readUtilizationIfDue(isPast ? now - (Date.now() / 1000 - time) : now, time);
      }
      // Last, so that an instance that throws does not cost its parent the Xids already taken.
      return card.takeReadings(now);
    });
    this.driverSeconds += monotonicSeconds() - startedAt;
    return { id, devices: devices ?? card.takeXids(), problem: card.problem };
  }
}
