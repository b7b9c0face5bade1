import { monotonicSeconds } from '../system/clock.ts';

/** Credit saved up in quiet times, so that a burst of changes is seen at once. */
const BURST_SECONDS = 0.05;
/** One stalled call must not silence its kind for hours. */
const LONGEST_WAIT_SECONDS = 60;

/** Holds one kind of driver call to a share of wall time: they take locks that workloads need. */
export class CallBudget {
  private credit = BURST_SECONDS;
  private creditedAt = monotonicSeconds();

  constructor(private readonly share: number) {}

  get creditSeconds(): number {
    if (this.share >= 1) return Infinity;
    const now = monotonicSeconds();
    this.credit = Math.min(BURST_SECONDS, this.credit + (now - this.creditedAt) * this.share);
    this.creditedAt = now;
    return this.credit;
  }

  spend(seconds: number): void {
    this.credit = Math.max(this.credit - seconds, -LONGEST_WAIT_SECONDS * this.share);
  }
}
