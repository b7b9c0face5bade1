// The running figures of one series.
import { LEAST_GAIN_BYTES } from '../analysis/leak/points.ts';
import { Climb } from '../analysis/series/climb.ts';
import { IDLE_BYTES, LONGEST_GAP_SECONDS, secondsToJudge } from '../analysis/series/series.ts';
import { isGrowth } from '../model/alert-table.ts';
import { copyLabels, type RowLabels } from '../model/recording.ts';
import { RunningStats } from '../model/running-stats.ts';
import type { Usage } from '../model/snapshot.ts';
import type { ReplayedAlert, ReplayedOom, SeriesResult } from './result.ts';

/** A leak needs about this many samples to show. */
const JUDGED_FROM_SAMPLES = 10;

type LatestUsage = Usage & Pick<SeriesResult, 'totalBytes' | 'capacityBytes'>;

export class SeriesSummary {
  readonly labels: RowLabels;
  readonly alerts: ReplayedAlert[] = [];
  readonly ooms: ReplayedOom[] = [];
  verdict: LatestUsage = {};
  private readonly stats = new RunningStats();
  private firstTime = NaN;
  private lastTime = NaN;
  /** The samples since the last long gap. */
  private run = { start: NaN, samples: 0 };
  private isJudged = false;
  private climb = new Climb();

  constructor(
    labels: RowLabels,
    private readonly summed: boolean,
    private readonly warmupSeconds: number,
  ) {
    this.labels = copyLabels(labels);
  }

  add(time: number, usedBytes: number, peakBytes = usedBytes, weight = 1): void {
    if (this.stats.samples === 0) this.firstTime = time;
    const wakes = usedBytes >= IDLE_BYTES && this.stats.lastBytes < IDLE_BYTES;
    // An idle time says nothing about the first job that follows it.
    if (wakes && this.stats.peakBytes < IDLE_BYTES) [this.isJudged, this.lastTime] = [false, NaN];
    if (!(time - this.lastTime <= LONGEST_GAP_SECONDS)) this.run = { start: time, samples: 0 };
    this.isJudged ||=
      ++this.run.samples >= JUDGED_FROM_SAMPLES &&
      time - this.run.start >= secondsToJudge(this.warmupSeconds);
    if (wakes) this.climb = new Climb();
    this.climb.add(time, usedBytes);
    this.stats.add(usedBytes, peakBytes, weight);
    this.lastTime = time;
  }

  /** Seconds from its first sample. */
  since(time: number): number {
    return Math.round((time - this.firstTime) * 1000) / 1000;
  }

  /** The climb that it ends in, unless that has been called a leak. */
  private openClimb(): { bytes: number; seconds: number } | undefined {
    const { climb, stats, lastTime } = this;
    const bytes = stats.lastBytes - climb.start.usedBytes;
    const isOpen = climb.isOn(lastTime) && bytes >= LEAST_GAIN_BYTES && !this.verdict.growthBytesPerSecond;
    return isOpen ? { bytes, seconds: lastTime - climb.start.time } : undefined;
  }

  /** `endTime` is that of its device's last sample. */
  finish(endTime: number): SeriesResult {
    const { labels, stats, lastTime, summed, alerts, ooms } = this;
    const {
      totalBytes,
      capacityBytes,
      growthBytesPerSecond,
      timeToOomSeconds,
      forecastLimitBytes,
      warmingUp,
      measuredBytesPerSecond,
    } = this.verdict;
    const climb = lastTime >= endTime ? this.openClimb() : undefined;
    const isFresh = climb !== undefined && climb.seconds < secondsToJudge(this.warmupSeconds);
    // Only steps give a verdict at that age.
    const isJudgedBySteps = warmingUp === false && this.since(lastTime) < secondsToJudge(this.warmupSeconds);
    const judged = (this.isJudged && !isFresh) || isJudgedBySteps || alerts.some(isGrowth);
    return {
      ...labels,
      gpu: labels.gpu ?? labels.uuid,
      kind: labels.pid !== undefined ? 'process' : labels.owner === undefined ? 'device' : 'workload',
      summed,
      samples: stats.samples,
      firstTime: this.firstTime,
      durationSeconds: this.since(lastTime),
      peakBytes: stats.peakBytes,
      meanBytes: Math.round(stats.meanBytes),
      lastBytes: stats.lastBytes,
      totalBytes,
      capacityBytes,
      judged,
      warmingUp: !judged || warmingUp === true,
      measuredBytesPerSecond,
      climbedBytes: climb?.bytes,
      climbedSeconds: climb?.seconds,
      growthBytesPerSecond,
      timeToOomSeconds,
      forecastLimitBytes,
      alerts,
      ooms,
    };
  }
}
