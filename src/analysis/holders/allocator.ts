// One process's allocator on one device, as its Python client reports it.
import { isResident, isShare, overheadOf, type ClientReport } from '../../model/client.ts';
import { EXPLAINS, type Growth } from '../../model/growth.ts';
import { isUnenforced, type Terms } from '../../model/policy.ts';
import type { SavedAllocator } from '../../model/saved-state.ts';
import { StepDetector } from '../leak/step-detector.ts';
import { StepPauses } from '../leak/step-pauses.ts';
import type { AnalysisOptions } from '../options.ts';
import { History } from '../series/history.ts';
import { PeakWindow } from '../series/peak-window.ts';
import { finestStep, Series } from '../series/series.ts';
import { Retries } from './retries.ts';

/** A step needs at least this many times the batch and the outputs that are held between two steps. */
const STEP_PER_BATCH = 3;

/** What the driver says at the same sample. */
export interface DriverView {
  /** Unknown where it does not list the process. */
  usedBytes?: number;
  capacityBytes?: number;
  /** On the device, or under a policy's limit if that is less. */
  freeBytes: number;
  /** When the process list was read. */
  listedAt: number;
}

export class Allocator {
  /** Allocated bytes. They swing within every step, even down to idle, so its low is their trailing floor. */
  readonly series: Series;
  readonly reserved = new History();
  readonly retries = new Retries();
  /** The floor between steps, and what the process holds outside the allocator. */
  readonly floor: StepDetector;
  readonly overhead: StepDetector;
  /** It stays while the client is silent. */
  lastReport: ClientReport | undefined;
  private readonly pauses = new StepPauses();
  private trailingFloor: PeakWindow;
  private reservedChangedAt = -Infinity;

  constructor(options: AnalysisOptions) {
    this.series = new Series(options);
    this.trailingFloor = new PeakWindow(finestStep(options.warmupSeconds) / 2);
    this.floor = new StepDetector(options.oomHorizonSeconds, (growth) => this.isBatchGrowing(growth));
    this.overhead = new StepDetector(options.oomHorizonSeconds);
  }

  get countsSteps(): boolean {
    return this.floor.state.points.length > 1;
  }

  /** Of allocated bytes. Steps show a fast leak at once, and the series a slow one later. */
  get growth(): Growth | undefined {
    const { growth } = this.series;
    // Resident memory is no pool: the host backend sees the same figure, and judges it.
    const isSlowLeak =
      growth &&
      !(this.lastReport && isResident(this.lastReport)) &&
      this.explainedGain(growth.since) < EXPLAINS * growth.grewBytes &&
      !this.isBatchGrowing(growth);
    return this.floor.growth ?? (isSlowLeak ? growth : undefined);
  }

  judgeBy(terms: Terms): void {
    if (terms.warmupSeconds !== this.series.warmupSeconds)
      this.trailingFloor = new PeakWindow(finestStep(terms.warmupSeconds) / 2);
    this.series.judgeBy(terms);
    this.floor.horizonSeconds = this.overhead.horizonSeconds = terms.oomHorizonSeconds;
  }

  add(now: number, report: ClientReport, driver: DriverView): void {
    const { allocatedBytes, reservedBytes, floorBytes = Infinity, steps, retries } = report;
    if (reservedBytes !== this.lastReport?.reservedBytes) this.reservedChangedAt = now;
    this.lastReport = report;
    if (retries !== undefined) this.retries.add(now, retries);
    if (allocatedBytes === undefined) return;
    // A report is only a claim: no verdict rests on more than the driver has given.
    const mostBytes = driver.usedBytes ?? driver.capacityBytes ?? Infinity;
    const bytes = Math.min(allocatedBytes, mostBytes);
    const lowBytes = Math.min(bytes, floorBytes);
    this.series.add(now, -this.trailingFloor.add(now, -lowBytes), bytes, driver.capacityBytes);
    if (reservedBytes !== undefined) this.reserved.add(now, reservedBytes, reservedBytes);
    if (steps === undefined) return;
    this.pauses.add(now, steps, bytes);
    const within = (isOutside: boolean): number => this.limitRoom(driver.usedBytes, isOutside) ?? Infinity;
    this.floor.add(
      now,
      steps,
      lowBytes,
      Math.min(within(false), driver.freeBytes + this.cacheBytes(driver.usedBytes)),
    );
    const overheadBytes = overheadOf(report, driver.usedBytes);
    // A list from before the allocator grew would make the rest look smaller.
    if (overheadBytes !== undefined && driver.listedAt >= this.reservedChangedAt)
      this.overhead.add(now, steps, overheadBytes, Math.min(within(true), driver.freeBytes));
  }

  /** What it can still hand out at its peaks without asking the driver. */
  cacheBytes(usedBytes = Infinity): number {
    const heldBytes = Math.min(this.lastReport?.reservedBytes ?? Infinity, usedBytes);
    return heldBytes === Infinity ? 0 : Math.max(0, heldBytes - this.series.peakBytes);
  }

  /** What is left of its limit, if it has one that this growth counts against. A cache is emptied before it fails. */
  limitRoom(usedBytes: number | undefined, isOutside: boolean): number | undefined {
    const report = this.lastReport;
    if (!report?.limitBytes || (isOutside && !isShare(report))) return undefined;
    if (isShare(report) && isUnenforced(report.limitBytes, usedBytes)) return undefined;
    const overheadBytes = isShare(report) ? (overheadOf(report, usedBytes) ?? 0) : 0;
    return Math.max(0, report.limitBytes - overheadBytes - this.series.peakBytes);
  }

  /** How much of the driver's gain since then is known to be no leak. */
  harmlessGain(since: number): number {
    const { history, lastTime } = this.series;
    const cacheGain = this.reservedGain(since) - Math.max(0, history.gainBetween(since, lastTime));
    return Math.max(0, cacheGain) + this.explainedGain(since);
  }

  reservedGain(since: number): number {
    return this.reserved.gainBetween(since, this.series.lastTime);
  }

  /** After a long silence, no verdict carries over. */
  forget(now: number): void {
    this.series.restart(now);
    this.floor.reset();
    this.overhead.reset();
  }

  save(): SavedAllocator | undefined {
    const series = this.series.save();
    return (
      series && {
        series,
        reservedCells: this.reserved.save(),
        floor: this.floor.state,
        overhead: this.overhead.state,
      }
    );
  }

  restore({ series, reservedCells, floor, overhead }: SavedAllocator): void {
    this.series.restore(series);
    this.reserved.restore(reservedCells, series.lastTime);
    this.floor.state = floor;
    this.overhead.state = overhead;
  }

  /** A batch that grows lifts the floor too, but the peaks of its steps far more, and the cache all along. */
  private isBatchGrowing({ since, grewBytes }: Growth): boolean {
    const { lastTime, peakBytes, usedBytes } = this.series;
    const gainOver = (thirds: number): number =>
      thirds && this.reservedGain(lastTime - (thirds * (lastTime - since)) / 3);
    return (
      peakBytes - usedBytes >= (STEP_PER_BATCH - 1) * grewBytes &&
      [1, 2, 3].every((thirds) => gainOver(thirds) - gainOver(thirds - 1) >= (STEP_PER_BATCH * grewBytes) / 3)
    );
  }

  /** A model that loaded, or a rise like one that was freed. */
  private explainedGain(since: number): number {
    return this.floor.isRepeating ? Infinity : this.pauses.loadedSince(since);
  }
}
