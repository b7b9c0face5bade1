// Follows the floor of a process that counts its steps. It needs no warm-up: a model that loads takes no steps.
import type { Growth } from '../../model/growth.ts';
import type { FloorPoint, SavedSteps, Tooth } from '../../model/saved-state.ts';
import { blockFloors, findFloorRise, floorRates, longestWait } from './floor-rise.ts';
import { addTooth, isLikeFreed, noTeeth, risingTroughs, shortTooth } from './teeth.ts';

/** The shortest window. It leaves the client and the sampling some of the promised 60 s and 50 steps. */
const WINDOW = { seconds: 45, steps: 40, points: 12 };
/** A leak that comes in lumps, or under noise, shows in a longer one. */
const WINDOW_MULTIPLES = [1, 2, 4, 8];
/** Slow steps can use up the room before the shortest window is full. Then so few must do. */
const URGENT_WINDOW = { seconds: 45, steps: 7, points: 8 };
/** A rise has stopped only when it has been level for this many times its longest wait. */
const OVERDUE_WAITS = 4;
const LEAST_SPACING_SECONDS = 0.9;
const MAX_POINTS = 512;
/** With no step for this long, and for ten of its usual gaps, the growth has ended. */
const STALLED_SECONDS = 120;

type StepRise = NonNullable<SavedSteps['rise']>;

const noSteps = (): SavedSteps => ({ points: [], teeth: noTeeth(), endedAt: 0 });

export class StepDetector {
  state = noSteps();
  private lowestBytes = Infinity;

  constructor(
    public horizonSeconds: number,
    private readonly isExplained: (growth: Growth) => boolean = () => false,
  ) {}

  /** A rise that would use up its room within the horizon. It stays called while it lasts. */
  get growth(): Growth | undefined {
    const { rise, underTeeth } = this.state;
    return rise?.isCalled ? rise.growth : underTeeth;
  }

  /** It rises, but no further than a rise that was freed, as an epoch's outputs are. */
  get isRepeating(): boolean {
    const { rise, teeth, points } = this.state;
    return rise !== undefined && isLikeFreed(teeth, rise.growth, points.at(-1)?.time ?? 0);
  }

  add(time: number, steps: number, floorBytes: number, roomBytes: number): void {
    if (steps < (this.state.points.at(-1)?.steps ?? 0)) this.reset();
    const { state } = this;
    const last = state.points.at(-1);
    this.noteFreeing({ time, steps, bytes: floorBytes });
    this.lowestBytes = Math.min(this.lowestBytes, floorBytes);
    if (last && steps === last.steps) return this.noteStall(time, last);
    if (last && time - last.time < LEAST_SPACING_SECONDS) return;
    const point = { time, steps, bytes: this.lowestBytes };
    if (state.points.push(point) > MAX_POINTS) state.points.shift();
    this.lowestBytes = Infinity;
    if (state.rise) this.follow(state.rise, time);
    else state.rise = this.find(roomBytes);
    const isDue = (growth: Growth): boolean =>
      roomBytes < this.horizonSeconds * growth.bytesPerSecond && !this.isExplained(growth);
    if (state.rise && !this.isRepeating) state.rise.isCalled ||= isDue(state.rise.growth);
    const kept = risingTroughs(state.teeth, point);
    state.underTeeth = kept && (state.underTeeth || isDue(kept)) ? kept : undefined;
  }

  reset(): void {
    this.state = noSteps();
  }

  /** Nothing while there are too few points. */
  private window(multiple: number, notBefore: number, least = WINDOW): FloorPoint[] | undefined {
    const { points } = this.state;
    const last = points.at(-1);
    const from = points.findLastIndex(
      ({ time, steps }, at) =>
        last !== undefined &&
        last.time - time >= multiple * least.seconds &&
        last.steps - steps >= multiple * least.steps &&
        points.length - at >= multiple * least.points,
    );
    return (points[from]?.time ?? -Infinity) >= notBefore ? points.slice(from) : undefined;
  }

  private find(roomBytes: number): StepRise | undefined {
    for (const multiple of WINDOW_MULTIPLES) {
      const rise = this.riseIn(multiple, WINDOW);
      if (rise) return rise;
    }
    const early = this.riseIn(1, URGENT_WINDOW);
    return roomBytes < WINDOW.steps * (early?.growth.bytesPerStep ?? 0) ? early : undefined;
  }

  private riseIn(multiple: number, least: typeof WINDOW): StepRise | undefined {
    const points = this.window(multiple, this.state.endedAt, least) ?? [];
    const start = findFloorRise(points);
    if (!start) return undefined;
    const growth = this.measure(start, points.slice(points.indexOf(start)));
    return growth.bytesPerSecond > 0 ? { start, multiple, growth, isCalled: false } : undefined;
  }

  private measure(start: FloorPoint, recent: FloorPoint[]): Growth {
    const rates = floorRates(recent);
    const [floor, last] = [blockFloors(recent).at(-1) ?? start, recent.at(-1) ?? start];
    // The last block's lowest point is its first. The newest counts as far as the rate bears it out.
    const nowBytes = Math.min(last.bytes, floor.bytes + rates.bytesPerSecond * (last.time - floor.time));
    return { ...rates, since: start.time, grewBytes: nowBytes - start.bytes };
  }

  private follow(rise: StepRise, time: number): void {
    const { start, multiple, growth } = rise;
    const own = this.state.points.filter((one) => one.time >= start.time);
    const latest = this.window(multiple, start.time);
    if (latest) {
      const floors = blockFloors(latest);
      const [first = start, last = start] = [floors[0], floors.at(-1)];
      const seconds = time - (latest[0]?.time ?? time);
      if (last.bytes - first.bytes < (growth.bytesPerSecond * seconds) / 20) {
        const isOverdue = seconds >= OVERDUE_WAITS * longestWait(own.slice(0, -latest.length));
        if (isOverdue || !WINDOW_MULTIPLES.includes(2 * multiple)) this.end(time);
        else rise.multiple *= 2;
        return;
      }
    }
    const recent = this.window(2 * multiple, start.time) ?? own;
    const measured = this.measure(start, recent);
    rise.growth = measured.bytesPerSecond > 0 ? measured : growth;
  }

  private noteStall(time: number, last: FloorPoint): void {
    const { points, rise } = this.state;
    const usualGap = (last.time - (points[0]?.time ?? 0)) / points.length;
    if (time - last.time <= Math.max(STALLED_SECONDS, 10 * usualGap)) return;
    this.state.underTeeth = undefined;
    if (rise) this.end(time);
  }

  private noteFreeing(now: FloorPoint): void {
    const { state } = this;
    const last = state.points.at(-1);
    if (!last || now.bytes >= last.bytes) return;
    const isFreed = (tooth?: Tooth): boolean =>
      tooth !== undefined && now.bytes <= tooth.start.bytes + tooth.bytes / 2;
    const isNew = last.time >= state.endedAt;
    const held = state.rise
      ? [this.toothOf(state.rise)]
      : [state.stopped, isNew ? shortTooth(state.points) : undefined];
    const [tooth, trough] = [held.find(isFreed), state.teeth.troughs.at(-1)];
    if (tooth) {
      this.end(now.time);
      addTooth(state.teeth, tooth, now);
      state.stopped = undefined;
    } else if (trough) trough.bytes = Math.min(trough.bytes, now.bytes);
  }

  private toothOf({ start, growth }: StepRise): Tooth {
    return { start, bytes: growth.grewBytes, seconds: (this.state.points.at(-1) ?? start).time - start.time };
  }

  private end(time: number): void {
    const { rise } = this.state;
    if (rise) this.state.stopped = this.toothOf(rise);
    this.state.rise = undefined;
    this.state.endedAt = time;
  }
}
