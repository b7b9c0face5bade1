// What each owner has held on one device over time. The totals go by the owner's name, and outlive its job.
import type { DeviceReading, ProcessList } from '../../model/reading.ts';
import type { WorkloadTotals, PastWorkload, WorkloadSnapshot } from '../../model/snapshot.ts';
import type { Holder } from '../holders/holders.ts';
import type { AnalysisOptions } from '../options.ts';
import { Activity, DeviceActivity } from './activity.ts';

const KEPT_SECONDS = 5 * 60;
/** A wait of more than so many seconds, and so many times the last, is a gap. Nothing is counted for it. */
const GAP = { seconds: 5, times: 3 };
const FIRST_WAIT_SECONDS = 60;

interface TrackedWorkload {
  totals: WorkloadTotals;
  activity: Activity;
  /** While it runs. */
  holder?: Holder;
  /** Once it has ended. The time is wall time. */
  end?: { time: number; peakBytes?: number };
}

/** With every key from the start, so that all accounts have one hidden class. */
function newEntry(given: WorkloadTotals, end?: TrackedWorkload['end']): TrackedWorkload {
  const { owner, podUid, containerId, user, countedSince, lifetimePeakBytes } = given;
  const { byteSeconds, idleByteSeconds, idleSeconds } = given;
  const totals = {
    owner,
    podUid,
    containerId,
    user,
    countedSince,
    byteSeconds,
    idleByteSeconds,
    idleSeconds,
    lifetimePeakBytes,
  };
  return { totals, activity: new Activity(), holder: undefined, end };
}

export class UsageAccounting {
  private running = new Map<string, TrackedWorkload>();
  private readonly ended = new Map<string, TrackedWorkload>();
  private readonly activity = new DeviceActivity();
  private sampledAt = -Infinity;
  private lastWaitSeconds = FIRST_WAIT_SECONDS;
  private isClosed = false;

  constructor(private readonly options: AnalysisOptions) {}

  /** Call it once the holders have taken a new list. */
  follow(time: number, workloads: Holder[], list: ProcessList, hasTurnover: boolean): void {
    const { running: before, ended } = this;
    const isKnown = (holder: Holder): boolean => before.get(holder.key)?.holder === holder;
    if (!hasTurnover && before.size === workloads.length && workloads.every(isKnown)) return;
    for (const [name, entry] of ended) if (!this.isKept(entry, time)) ended.delete(name);
    this.running = new Map();
    for (const holder of workloads) {
      const { key, owner } = holder;
      const entry = before.get(key) ?? ended.get(key) ?? newEntry({ owner });
      ended.delete(key);
      this.running.set(key, Object.assign(entry, { holder, end: undefined }));
    }
    for (const [name, entry] of before) if (!this.running.has(name)) this.end(time, name, entry);
    this.describe(list);
  }

  /** `now` is steady time, and `time` wall time. */
  sample(now: number, time: number, reading: DeviceReading): void {
    const seconds = this.secondsUntil(now);
    const utilizations = this.activity.add(now, reading);
    if (this.isClosed || !reading.processList) return;
    // A user's name may turn up late.
    if (utilizations) this.describe(reading.processList);
    this.running.forEach(({ totals, activity, holder }) => {
      if (utilizations) activity.add(now, utilizations(totals.owner.name));
      const usedBytes = holder?.usedBytes;
      if (usedBytes === undefined) return;
      totals.countedSince ??= time;
      totals.byteSeconds = (totals.byteSeconds ?? 0) + usedBytes * seconds;
      totals.lifetimePeakBytes = Math.max(totals.lifetimePeakBytes ?? 0, usedBytes);
      if (activity.ratio === undefined) return;
      const idleSeconds = activity.isIdle ? seconds : 0;
      totals.idleSeconds = (totals.idleSeconds ?? 0) + idleSeconds;
      totals.idleByteSeconds = (totals.idleByteSeconds ?? 0) + usedBytes * idleSeconds;
    });
  }

  stateOf({ key, owner }: Holder): WorkloadSnapshot {
    const entry = this.running.get(key);
    if (!entry) return { owner };
    const { totals, activity } = entry;
    return {
      owner: totals.owner,
      podUid: totals.podUid,
      containerId: totals.containerId,
      user: totals.user,
      countedSince: totals.countedSince,
      byteSeconds: totals.byteSeconds,
      idleByteSeconds: totals.idleByteSeconds,
      idleSeconds: totals.idleSeconds,
      lifetimePeakBytes: totals.lifetimePeakBytes,
      utilizationRatio: activity.ratio,
      idle: activity.isIdle,
    };
  }

  /** Those that have ended, and with `isUnread` the others too: their sums stand still, and are no reading. */
  past(time: number, isUnread: boolean): PastWorkload[] {
    const { maxWorkloads, peakWindowSeconds } = this.options;
    const unread = isUnread ? [...this.running.values()].slice(0, maxWorkloads) : [];
    return [...unread, ...this.ended.values()]
      .filter((entry) => this.isKept(entry, time))
      .map(({ totals, end }) => ({
        ...totals,
        endTime: end?.time,
        peakBytes: end && time - end.time < peakWindowSeconds ? end.peakBytes : undefined,
      }));
  }

  /** Nothing more is counted, so that what is saved is all that anyone was shown. */
  close(): void {
    this.isClosed = true;
  }

  /** Sums from before a crash are behind those that were scraped. Prometheus would count all of them again. */
  save(): PastWorkload[] {
    const noSums = {
      countedSince: undefined,
      byteSeconds: undefined,
      idleByteSeconds: undefined,
      idleSeconds: undefined,
    };
    return [...this.running.values(), ...this.ended.values()].map(({ totals, end }) => ({
      ...totals,
      ...(!this.isClosed && noSums),
      endTime: end?.time,
    }));
  }

  restore(saved: PastWorkload[] = []): void {
    for (const { endTime: time, ...totals } of saved) {
      if (time === undefined) this.running.set(totals.owner.name, newEntry(totals));
      else this.ended.set(totals.owner.name, newEntry(totals, { time }));
    }
  }

  private describe({ processes }: ProcessList): void {
    for (const { identity } of processes) {
      const entry = identity?.info && this.running.get(identity.owner.name);
      if (entry) Object.assign(entry.totals, identity.info);
    }
  }

  private secondsUntil(now: number): number {
    const seconds = now - this.sampledAt;
    const longest = Math.max(GAP.seconds, GAP.times * this.lastWaitSeconds);
    this.sampledAt = now;
    if (seconds < Infinity) this.lastWaitSeconds = Math.min(seconds, longest);
    return seconds > longest ? 0 : seconds;
  }

  private isKept({ end }: TrackedWorkload, time: number): boolean {
    return !end || time - end.time < Math.max(KEPT_SECONDS, this.options.peakWindowSeconds);
  }

  private end(time: number, name: string, { totals, holder }: TrackedWorkload): void {
    const { ended } = this;
    // A stand-in name has given way to the real one. Its sums stay behind, or they would be counted twice.
    const heir = holder && this.running.get(holder.key)?.totals;
    if (heir && totals.lifetimePeakBytes)
      heir.lifetimePeakBytes = Math.max(heir.lifetimePeakBytes ?? 0, totals.lifetimePeakBytes);
    if (heir) return;
    const peakBytes = holder?.usedBytes === undefined ? undefined : holder.series.peakBytes;
    ended.set(name, newEntry(totals, { time, peakBytes }));
    // A stream of small, short jobs must not push out a large one before it is scraped.
    const weight = ({ totals, end }: TrackedWorkload): number =>
      (totals.lifetimePeakBytes ?? 0) / (KEPT_SECONDS + Math.max(0, time - (end?.time ?? time)));
    while (ended.size > this.options.maxWorkloads)
      ended.delete([...ended].reduce((a, b) => (weight(b[1]) < weight(a[1]) ? b : a))[0]);
  }
}
