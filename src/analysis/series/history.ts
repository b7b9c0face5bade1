// 24 hours of one series at falling resolution, in a fixed 11 KiB. Values are 32-bit floats:
// exact for whole MiB, and otherwise within one part in 16 million.
import { restoreCells, saveCells } from './saved-cells.ts';

/** Bucket width in seconds, and bucket count. Saved state depends on them. */
export const TIERS = [
  { step: 1, length: 600 },
  { step: 60, length: 512 },
  { step: 300, length: 288 },
] as const;

/** The lowest and highest value in each bucket of a span, oldest first. An empty bucket is NaN. */
export interface Buckets {
  /** When the first bucket starts. */
  start: number;
  step: number;
  low: Float32Array;
  high: Float32Array;
}

/** A ring of buckets. Bucket n covers the times from n × step. */
class Tier {
  newest = -Infinity;

  /** `cells` holds each bucket's low and high side by side. */
  constructor(
    readonly step: number,
    private readonly cells: Float32Array,
  ) {}

  add(time: number, low: number, high: number): void {
    const { cells } = this;
    const bucket = Math.floor(time / this.step);
    const at = this.cellOf(bucket);
    if (bucket <= this.newest) {
      if (low < (cells[at] ?? 0)) cells[at] = low;
      if (high > (cells[at + 1] ?? 0)) cells[at + 1] = high;
      return;
    }
    const skipped = bucket - this.newest - 1;
    if (skipped >= cells.length / 2) cells.fill(NaN);
    else for (let back = 1; back <= skipped; back++) cells[this.cellOf(bucket - back)] = NaN;
    cells[at] = low;
    cells[at + 1] = high;
    this.newest = bucket;
  }

  /** Gives the buckets up to that time one value. */
  extend(time: number, value: number): void {
    for (const last = Math.floor(time / this.step); this.newest < last;) {
      const at = this.cellOf(++this.newest);
      this.cells[at] = this.cells[at + 1] = value;
    }
  }

  read(from: number, to: number): Buckets {
    const capacity = this.cells.length / 2;
    const last = Math.floor(to / this.step);
    const first = Math.max(Math.floor(from / this.step), last - capacity + 1);
    const count = Math.max(0, last - first + 1);
    const low = new Float32Array(count).fill(NaN);
    const high = new Float32Array(count).fill(NaN);
    for (
      let bucket = Math.max(first, this.newest - capacity + 1);
      bucket <= Math.min(last, this.newest);
      bucket++
    ) {
      const at = this.cellOf(bucket);
      const value = this.cells[at] ?? NaN;
      if (Number.isNaN(value)) continue;
      low[bucket - first] = value;
      high[bucket - first] = this.cells[at + 1] ?? NaN;
    }
    return { start: first * this.step, step: this.step, low, high };
  }

  private cellOf(bucket: number): number {
    const capacity = this.cells.length / 2;
    return 2 * (bucket - Math.floor(bucket / capacity) * capacity);
  }
}

export class History {
  private readonly cells = new Float32Array(2 * TIERS.reduce((sum, { length }) => sum + length, 0));
  private readonly tiers: Tier[];

  constructor() {
    let end = 0;
    this.tiers = TIERS.map(
      ({ step, length }) => new Tier(step, this.cells.subarray(end, (end += 2 * length))),
    );
  }

  /** Times must not go back. */
  add(time: number, usedBytes: number, peakBytes: number): void {
    this.tiers.forEach((tier) => tier.add(time, usedBytes, peakBytes));
  }

  /** As if the last value had been added again in each second up to that time, which is in the same minute. */
  repeat(time: number, usedBytes: number): void {
    this.tiers[0]?.extend(time, usedBytes);
  }

  save(): string {
    return saveCells(this.cells);
  }

  restore(cells: string, lastTime: number): void {
    restoreCells(cells, this.cells);
    for (const tier of this.tiers) tier.newest = Math.floor(lastTime / tier.step);
  }

  /** How much the low rose from one time to the other, at the finest resolution that reaches back. */
  gainBetween(from: number, to: number): number {
    const { step } = TIERS.find((tier) => tier.step * tier.length > to - from) ?? TIERS[2];
    const lows = this.read(step, from, to).low.filter((value) => !Number.isNaN(value));
    return (lows.at(-1) ?? 0) - (lows[0] ?? 0);
  }

  /** The buckets of one tier from `from` to `to`, as far back as that tier reaches. */
  read(step: (typeof TIERS)[number]['step'], from: number, to: number): Buckets {
    const tier = this.tiers[TIERS.findIndex((one) => one.step === step)] as Tier;
    return tier.read(from, to);
  }
}
