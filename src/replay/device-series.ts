// The series of one device, and which of them each event and verdict belongs to.
import type { LeakCause } from '../analysis/leak/causes.ts';
import type { AlertKind } from '../model/alert-table.ts';
import type { DeviceEvent, Worded } from '../model/alert.ts';
import type { Owner } from '../model/owner.ts';
import { capacityOf, type MemoryReading } from '../model/reading.ts';
import { rowHolderKey, type Row, type RowLabels } from '../model/recording.ts';
import type { DeviceState, Usage } from '../model/snapshot.ts';
import { Blame, type AlertText } from './blame.ts';
import { ownerOf } from './readings.ts';
import type { SeriesResult } from './result.ts';
import type { LogSample } from './sampler.ts';
import { SeriesSummary } from './series-summary.ts';

const keyOf = (alert?: AlertKind, owner?: Owner): string => `${alert} ${owner?.name}`;

export class DeviceSeries {
  private readonly logged = new Map<string, SeriesSummary>();
  /** By owner, and under '' the device. They are shown only if something was found in them. */
  private readonly summed = new Map<string, SeriesSummary>();
  private readonly active = new Map<string, Blame>();

  /** `onNew` may refuse a series by throwing. */
  constructor(
    private readonly labels: RowLabels,
    private readonly warmupSeconds: number,
    private readonly onNew: () => void,
  ) {}

  addRow(key: string, time: number, row: Row): void {
    if (row.usedBytes === undefined) return;
    let summary = this.logged.get(key);
    if (!summary) {
      this.onNew();
      this.logged.set(key, (summary = new SeriesSummary(row, false, this.warmupSeconds)));
    }
    summary.add(time, row.usedBytes, row.peakBytes, row.seconds);
  }

  addSum(owner: string, time: number, usedBytes: number): void {
    let summary = this.summed.get(owner);
    if (!summary) {
      summary = new SeriesSummary({ ...this.labels, owner: owner || undefined }, true, this.warmupSeconds);
      this.summed.set(summary.labels.owner ?? '', summary);
    }
    summary.add(time, usedBytes);
  }

  /** `sample` is the last in which the event's culprit was seen. */
  addEvent(worded: Worded<DeviceEvent>, sample: LogSample): void {
    const { event, alert, owner, time, certainty, message, evidence } = worded;
    const key = keyOf(alert, owner);
    if (event === 'alert_cleared') return this.resolve(key, time);
    const culprit = owner && this.culprit(owner.name, evidence.pid, sample);
    const isCulprits = alert === 'leak' || event === 'oom' || !this.logged.has('');
    const summary = (isCulprits && culprit) || this.device();
    if (!summary) return;
    const verdict = { cause: worded.cause, culprit: worded.culprit, cure: worded.cure };
    if (certainty)
      summary.ooms.push({ certainty, afterSeconds: summary.since(time), message, evidence, ...verdict });
    if (alert) this.active.set(key, new Blame(summary, alert, time, { message, evidence }));
  }

  /** Moves each active leak to the processes that do the growing now. */
  followLeaks(causes: LeakCause[], sample: LogSample, explain: (cause: LeakCause) => AlertText): void {
    for (const cause of causes) {
      const { owner, parts = [] } = cause;
      if (!owner) continue;
      const growing = new Map<SeriesSummary, LeakCause>();
      const byPid = new Map(parts.map((part) => [part.process?.pid, part]));
      for (const [key, row] of sample.rows) {
        const part = byPid.get(row.pid);
        const summary = part && ownerOf(row) === owner.name && this.logged.get(key);
        if (summary) growing.set(summary, part);
      }
      this.active
        .get(keyOf('leak', owner))
        ?.follow(sample.time, cause, growing, this.workload(owner.name), explain);
    }
  }

  /** Keeps the growth and the forecast of every series in a sample. A series' last call is what counts. */
  keepVerdicts(state: DeviceState, sample: LogSample, memory: Partial<MemoryReading> = {}): void {
    const keep = (summary: SeriesSummary | undefined, usage: Usage = {}, forecast = usage): void => {
      const { growthBytesPerSecond = 0, warmingUp, measuredBytesPerSecond } = usage;
      const { timeToOomSeconds, forecastLimitBytes } = growthBytesPerSecond > 0 ? forecast : ({} as Usage);
      if (summary)
        summary.verdict = {
          growthBytesPerSecond,
          warmingUp,
          measuredBytesPerSecond,
          timeToOomSeconds,
          forecastLimitBytes,
          totalBytes: memory.totalBytes,
          capacityBytes: capacityOf(memory),
        };
    };
    keep(this.device(), state);
    const processes = new Map(state.processes.map((one) => [one.pid, one]));
    const workloads = new Map(state.workloads.map((one) => [one.owner.name, one]));
    for (const [key, row] of sample.rows)
      if (row.pid !== undefined)
        keep(this.logged.get(key), processes.get(row.pid), workloads.get(ownerOf(row)));
    for (const [name, workload] of workloads) keep(this.workload(name), workload);
  }

  /** The device, then its holders, the largest first. */
  finish(endTime: number): SeriesResult[] {
    const all = [...this.logged.values(), ...this.summed.values()].map((summary) => summary.finish(endTime));
    const members = new Map<string | undefined, number>();
    for (const { kind, owner } of all)
      if (kind === 'process') members.set(owner, (members.get(owner) ?? 0) + 1);
    const isShown = ({ summed, kind, owner, alerts, ooms }: SeriesResult): boolean =>
      alerts.length + ooms.length > 0 || !(summed || (kind === 'workload' && members.get(owner) === 1));
    const rank = ({ kind }: SeriesResult): number => Number(kind !== 'device');
    return all.filter(isShown).sort((a, b) => rank(a) - rank(b) || b.peakBytes - a.peakBytes);
  }

  private device(): SeriesSummary | undefined {
    return this.logged.get('') ?? this.summed.get('');
  }

  private workload(owner: string): SeriesSummary | undefined {
    return this.logged.get(rowHolderKey({ owner })) ?? this.summed.get(owner);
  }

  /** The process that is named, or the workload's only one, or else the workload. */
  private culprit(owner: string, pid: number | undefined, sample: LogSample): SeriesSummary | undefined {
    const [only, second] = [...sample.rows].filter(
      ([, row]) => row.pid !== undefined && ownerOf(row) === owner && (pid === undefined || row.pid === pid),
    );
    return (only && !second && this.logged.get(only[0])) || this.workload(owner);
  }

  private resolve(key: string, time: number): void {
    this.active.get(key)?.end(time);
    this.active.delete(key);
  }
}
