// Every call resets a card's idle timer, so a card that is polled never suspends.
import type { CardPower } from '../backends/backend.ts';
import { GiB } from '../model/format.ts';
import type { DeviceReading } from '../model/reading.ts';

/** NVIDIA's driver can be set to suspend with this much in use, and no more. A fuller card is always read. */
const MOST_IDLE_BYTES = GiB;
/** A pause in polling lasts this many of the driver's own delays. */
const PAUSE_DELAYS = 2;
/** A card that stayed awake, as one with a screen does, must be idle this many times longer for its next pause. */
const BACKOFF_FACTOR = 8;
const MAX_BACKOFF_SECONDS = 3600;
/** A card that may not suspend, as in any server, is asked about again once idle for this: less than any driver's delay. */
const STAYS_AWAKE_SECONDS = 4;

function idleBytes({ memory, peakBytes, sensors }: DeviceReading): number | undefined {
  if (!memory || sensors?.utilizationRatio || peakBytes !== memory.usedBytes) return undefined;
  return memory.usedBytes <= MOST_IDLE_BYTES ? memory.usedBytes : undefined;
}

/** Decides when one card is left unread: while it is suspended, and for a pause in which it can get there. */
export class SuspendPolicy {
  private idle: { since: number; bytes: number } | undefined;
  private pausedUntil = -Infinity;
  private failedPauses = 0;
  private awakeUntil = -Infinity;

  staysAwake(now: number): boolean {
    return now < this.awakeUntil;
  }

  shouldSkip(power: CardPower, now: number): boolean {
    if (this.staysAwake(now)) return false;
    if (!power.isSuspended()) {
      if (now < this.pausedUntil) return true;
      if (power.suspendsAfterSeconds() === undefined) this.awakeUntil = now + STAYS_AWAKE_SECONDS;
      return false;
    }
    // Whoever wakes it from here on has work for it.
    this.pausedUntil = -Infinity;
    this.failedPauses = 0;
    this.idle = undefined;
    return true;
  }

  observe(power: CardPower, readings: DeviceReading[], now: number): void {
    const isBusy = (readings[0]?.memory?.usedBytes ?? 0) > MOST_IDLE_BYTES;
    if (isBusy && this.staysAwake(now)) this.awakeUntil = now + STAYS_AWAKE_SECONDS;
    // A card that is split into partitions or MIG instances does not suspend.
    const bytes = readings.length === 1 ? idleBytes(readings[0]!) : undefined;
    if (bytes !== this.idle?.bytes) this.idle = bytes === undefined ? undefined : { since: now, bytes };
    const delay = this.idle && power.suspendsAfterSeconds();
    if (!this.idle || delay === undefined) return;
    const neededIdleSeconds = Math.min(delay * BACKOFF_FACTOR ** this.failedPauses, MAX_BACKOFF_SECONDS);
    if (now - this.idle.since < neededIdleSeconds) return;
    this.pausedUntil = now + PAUSE_DELAYS * delay;
    this.failedPauses++;
    this.idle = undefined;
  }
}
