// The seam of leak detection: a series' history goes in, and a verdict comes out. See docs/detector.md.
import type { Growth } from '../../model/growth.ts';
import type { History } from '../series/history.ts';
import { filling, type Headroom } from './filling.ts';
import { isAnotherTooth, isThinningOut } from './healthy-shapes.ts';
import { Points, REACH, type Rise } from './points.ts';
import { hasStopped, isFreed, rateOf, swing } from './progress.ts';
import {
  climbUnderSwings,
  recordAfterRecord,
  risingFloor,
  rush,
  sameRiseAgain,
  steadyClimb,
} from './signs.ts';

/** What the detector needs to know of its series. */
export interface DetectorInput {
  history: History;
  activeSince: number;
  warmUntil: number;
  usedBytes: number;
  /** Infinite where the device's size is unknown. */
  headroomBytes: number;
}

/** In buckets. A long window changes slowly, so each is tried once in a sixteenth of its length. */
const WINDOWS = [16, 20, 24, 32, 48, 64, 96, 128, 192, 256];
/** In fewer buckets, a server's swaps line up by chance. */
const LEAST_WINDOW_UNDER_SWINGS = 24;
/** For so many buckets after the warm-up, only growth that is about to fill the device is called. */
export const YOUNG_BUCKETS = 15;
const URGENT_SECONDS = 15 * 60;
/** Noise is expensive to look at. After so many points of it, it gets one look in so many buckets, or on a new top. */
const RESTLESS_POINTS = 32;
const RESTLESS_BUCKETS = 8;

/** Shared by all series: a look is over before the next begins. */
const points = new Points();

function findRise(
  { warmUntil, headroomBytes }: DetectorInput,
  notBefore: number,
  bucket: number,
): Rise | undefined {
  const { last, step } = points;
  const warm = points.indexAt(warmUntil);
  const first = Math.max(warm, points.indexAt(notBefore));
  const isYoung = points.time(last) - warmUntil < YOUNG_BUCKETS * step;
  const confirm = (rise: Rise | undefined, mustBeUrgent = isYoung): Rise | undefined => {
    if (!rise || (mustBeUrgent && headroomBytes >= URGENT_SECONDS * points.slope(rise.from, last)))
      return undefined;
    return isThinningOut(points, warm, rise) || isAnotherTooth(points, rise) ? undefined : rise;
  };

  let rise = confirm(rush(points, first), true) ?? confirm(sameRiseAgain(points, first));
  for (const window of WINDOWS) {
    const from = points.length - window;
    if (rise || from < first) break;
    if (bucket % Math.floor(window / 16) !== 0) continue;
    rise = confirm(steadyClimb(points, from));
    if (window >= LEAST_WINDOW_UNDER_SWINGS)
      rise ??= confirm(climbUnderSwings(points, from)) ?? confirm(risingFloor(points, from));
    rise ??= confirm(recordAfterRecord(points, from));
  }
  return rise;
}

/** The recent top of a series that never rests, yet goes nowhere. For any other series, -Infinity. */
function restlessTop(): number {
  const { length } = points;
  const from = length - RESTLESS_POINTS;
  if (from < 1) return -Infinity;
  let top = 0;
  for (let index = from; index < length; index++) {
    if (points.change(index) === 0) return -Infinity;
    top = Math.max(top, points.bytes(index));
  }
  const drift = points.mean(length - RESTLESS_BUCKETS, length) - points.mean(0, length);
  return Math.abs(drift) < 1.5 * points.noise(from) ? top : -Infinity;
}

/** What the rate says, unless the series itself shows less. */
function gainSince(from: number, expectedBytes: number): number {
  return Math.min(expectedBytes, points.bytes(points.last) - points.bytes(from));
}

export class LeakDetector {
  growth: Growth | undefined;
  /** The bucket width at which the leak was found, and is followed. */
  private step = 60;
  /** Growth from before a leak ended cannot call the next. */
  private endedAt = -Infinity;

  private lookedAt = -Infinity;
  private lookedAtBytes = 0;
  private restlessTop = -Infinity;

  /** Called as each bucket of `step` seconds ends, with the time of its end. */
  look(series: DetectorInput, step: number, end: number): void {
    if (this.growth && (step !== this.step || this.isOnPace(this.growth, series, end))) return;
    if (
      step === 60 &&
      series.usedBytes <= this.restlessTop &&
      end - this.lookedAt < RESTLESS_BUCKETS * step &&
      (end / step) % RESTLESS_BUCKETS !== 0
    )
      return;
    this.lookedAt = end;
    this.lookedAtBytes = series.usedBytes;
    const from = Math.max(series.activeSince, end - REACH * step);
    points.load(series.history.read(step < 60 ? 1 : 60, from, end - 1), step);
    if (points.length < 2) return;
    if (this.growth && !this.growth.isWarmingUp) return this.follow(this.growth);
    const rise = findRise(series, this.endedAt, end / step);
    if (this.growth && !rise) return this.follow(this.growth);
    if (step === 60) this.restlessTop = restlessTop();
    if (!rise) return;
    const since = points.time(rise.from);
    const seconds = points.time(points.last) - since;
    const bytesPerSecond = rateOf(points, rise.from, rise.gainBytes / seconds);
    // The last point is a bucket's floor, and so up to a bucket old.
    const lateBytes = Math.min(
      Math.max(0, series.usedBytes - points.bytes(points.last)),
      bytesPerSecond * step,
    );
    this.growth = {
      bytesPerSecond,
      since,
      grewBytes: Math.max(rise.gainBytes, gainSince(rise.from, bytesPerSecond * seconds)) + lateBytes,
      until: points.time(points.last) + lateBytes / bytesPerSecond,
    };
    this.step = step;
    this.restlessTop = -Infinity;
  }

  /** Called at a new peak on a nearly full device, also within the warm-up. */
  lookAtFull({ history, activeSince }: DetectorInput, time: number, room: Headroom): void {
    if (this.growth && !this.growth.isWarmingUp) return;
    this.growth = filling(history, activeSince, time, room) ?? this.growth;
    if (this.growth) this.restlessTop = -Infinity;
  }

  /** Ends the leak, if there is one, at that time. */
  reset(time: number): void {
    this.endedAt = time;
    this.restlessTop = -Infinity;
    this.growth = undefined;
    this.step = 60;
  }

  /** For when the narrower buckets that found the leak are not judged any more. */
  followByMinutes(): void {
    this.step = 60;
  }

  /** An old leak that does as expected needs few looks. */
  private isOnPace({ since, bytesPerSecond }: Growth, { usedBytes }: DetectorInput, end: number): boolean {
    const elapsed = end - this.lookedAt;
    const aheadSeconds = (usedBytes - this.lookedAtBytes) / bytesPerSecond - elapsed;
    return elapsed < Math.min((end - since) / 8, 10 * this.step) && Math.abs(aheadSeconds) < this.step / 2;
  }

  private follow({ since, grewBytes, bytesPerSecond: before, isWarmingUp }: Growth): void {
    const { last } = points;
    const from = Math.min(last, points.indexAt(since));
    if (isFreed(points, grewBytes) || hasStopped(points, from, before)) return this.reset(points.time(last));
    if (isWarmingUp) return;
    const steady = rateOf(points, from, before);
    // A leak that speeds up must not be averaged with its slow past.
    const spurt = rush(points, from);
    const latest = spurt && spurt.gainBytes > 2 * swing(points) ? points.slope(spurt.from, last) : 0;
    // A clock that jumped forward would make it more than is held.
    const expectedBytes = Math.min(steady * (points.time(last) - since), points.bytes(last));
    const isInReach = points.time(0) <= since;
    this.growth = {
      bytesPerSecond: latest > 2 * steady ? latest : steady,
      since,
      grewBytes: Math.max(grewBytes, isInReach ? gainSince(from, expectedBytes) : expectedBytes),
      until: points.time(last),
    };
  }
}
