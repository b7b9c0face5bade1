// The graphics and MPS lists are empty on most servers, and on an H100 each takes as long as the compute list.
// At that card's latencies, leaving them out saves a third of the probe's CPU.
import { MiB } from '../../model/format.ts';
import type { ProcessReading } from '../../model/reading.ts';
import { monotonicSeconds } from '../../system/clock.ts';

/** A little less than the time between two lists of a device at rest. */
const TRUSTED_SECONDS = 4.5;

/** A process that only they would show takes memory that the compute list does not explain. */
export class OtherLists {
  /** The device's, read just before the lists. */
  usedBytes: number | undefined;
  private unexplainedBytes = NaN;
  private emptyAt = -Infinity;

  areStillEmpty(compute: Map<number, ProcessReading>): boolean {
    let restBytes = this.usedBytes ?? NaN;
    compute.forEach(({ usedBytes = NaN }) => (restBytes -= usedBytes));
    const isRecent = monotonicSeconds() - this.emptyAt < TRUSTED_SECONDS;
    if (isRecent && Math.abs(restBytes - this.unexplainedBytes) < MiB) return true;
    this.unexplainedBytes = restBytes;
    this.emptyAt = -Infinity;
    return false;
  }

  wereEmpty(): void {
    this.emptyAt = monotonicSeconds();
  }
}
