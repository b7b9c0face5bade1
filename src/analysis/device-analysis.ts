// Everything that is known and judged about one device.
import type { Alert, ClearReason, DeviceEvent } from '../model/alert.ts';
import type { ClientOom } from '../model/client.ts';
import { deviceRef, type DeviceIdentity } from '../model/device.ts';
import type { Evidence } from '../model/evidence.ts';
import { capacityOf, type DeviceReading, type ProcessList, type SampleTime } from '../model/reading.ts';
import type { SavedDevice, SavedHolder } from '../model/saved-state.ts';
import type { DeviceState, XidCount } from '../model/snapshot.ts';
import { UsageAccounting } from './accounting/usage-accounting.ts';
import { OwnerTerms } from './accounting/policies.ts';
import { sharesOf, withShare, type Share } from './accounting/shares.ts';
import { DeviceAlerts } from './alerts/device-alerts.ts';
import { leakEvidence, type Situation } from './alerts/rules.ts';
import { deviceState } from './device-state.ts';
import { Allocators } from './holders/allocators.ts';
import { Attribution, OtherContainers } from './holders/attribution.ts';
import { Holders, processKey, type Gone } from './holders/holders.ts';
import { Turnover } from './holders/turnover.ts';
import { withClientLeaks } from './leak/allocator-leaks.ts';
import { LeakCauses, type LeakCause } from './leak/causes.ts';
import { withForecasts } from './leak/forecast.ts';
import { confirmedOom, type LocalEvent, type OomSender } from './oom/detection.ts';
import { OomLog } from './oom/oom-log.ts';
import type { AnalysisOptions } from './options.ts';
import { Series } from './series/series.ts';
import { SteadyClock } from './series/steady-clock.ts';

/** A shorter outage does not end an alert, so that one leak stays one firing. */
export const UNREAD_CLEARS_AFTER_SECONDS = 5 * 60;
/** Drivers define fewer than 200, so this only bounds a broken one. */
const MAX_XID_KINDS = 64;

const freeAtPeak = ({ memory, peakBytes }: DeviceReading): number =>
  memory ? (capacityOf(memory) ?? Infinity) - (peakBytes ?? memory.usedBytes) : Infinity;

export class DeviceAnalysis {
  readonly clock = new SteadyClock();
  readonly series: Series;
  readonly holders: Holders;
  readonly alerts: DeviceAlerts;
  readonly xids: XidCount[] = [];
  readonly ooms = new OomLog();
  readonly turnover = new Turnover();
  reading: DeviceReading;
  /** Used plus free, when last known. */
  capacityBytes: number | undefined;
  /** The wall time of `reading`. */
  time = 0;
  readonly attribution = new Attribution();
  readonly otherContainers = new OtherContainers();
  private readonly leaks = new LeakCauses();
  readonly allocators: Allocators;
  readonly accounts: UsageAccounting;
  readonly terms: OwnerTerms;
  shares = new Map<string, Share>();
  /** One per owner, whether seen from outside, from inside or both. */
  leakCauses: LeakCause[] = [];
  private unlistedSince: number | undefined;

  constructor(
    identity: DeviceIdentity,
    private readonly options: AnalysisOptions,
    private readonly emit: (event: DeviceEvent) => void,
  ) {
    this.reading = { identity };
    this.series = new Series(options);
    this.holders = new Holders(options);
    this.terms = new OwnerTerms(options);
    this.allocators = new Allocators(options, this.terms);
    this.accounts = new UsageAccounting(options);
    this.alerts = new DeviceAlerts(options, emit);
  }

  observe(when: SampleTime, reading: DeviceReading): void {
    const now = this.clock.advance(when);
    const { identity, memory, processList } = reading;
    const capacityBytes = memory && capacityOf(memory);
    this.reading = reading;
    this.time = when.time;
    this.capacityBytes = capacityBytes ?? this.capacityBytes;
    const peakBeforeBytes = this.series.peakBytes;
    if (reading.xids) this.countXids(when.time, reading.xids);
    if (memory)
      this.series.add(
        now,
        memory.usedBytes,
        reading.peakBytes ?? memory.usedBytes,
        capacityBytes,
        freeAtPeak(reading),
      );
    if (processList) this.observeProcesses(processList, Math.max(peakBeforeBytes, this.series.peakBytes));
    this.otherContainers.add(now, identity, processList);
    this.unlistedSince = processList ? undefined : (this.unlistedSince ?? now);
    if (now - (this.unlistedSince ?? now) > UNREAD_CLEARS_AFTER_SECONDS && this.holders.processes.count > 0)
      this.takeList({ time: when.time, processes: [] });
    this.accounts.sample(now, when.time, reading);
    this.leaks.update(this.series, this.holders, now);
    this.allocators.update(this.clock, reading, this.holders);
    const clients = this.allocators.all;
    this.shares = sharesOf(this.holders, clients, this.terms);
    const causes = withClientLeaks(this.leaks.causes, clients).map((cause) =>
      this.terms.of(cause.owner).leak === false
        ? { ...cause, isExpected: true }
        : withShare(cause, this.shares, clients),
    );
    this.leakCauses =
      causes.length > 0 ? withForecasts(causes, this.series, this.holders, capacityBytes) : causes;
    const isReadable = memory !== undefined || processList !== undefined;
    this.alerts.update(when.time, identity, isReadable ? this.situation() : undefined, this.whyCleared);
  }

  /** Of a cause, or of one of its parts. */
  evidenceOf(cause: LeakCause): Evidence {
    return leakEvidence(cause, this.situation());
  }

  /** A brief one leaves out the measured rates, which take a look at each series' history. */
  state(isBrief = false): DeviceState {
    return deviceState(this, this.options, isBrief);
  }

  confirmOom(time: number, sender: OomSender, oom: ClientOom): void {
    const { reading, turnover, holders, clock } = this;
    const { pid, identity } = sender;
    const holder = holders.processes.live.find(({ key }) => key === processKey(pid, identity.instance));
    if (holder) holder.ranOutAt = clock.now;
    const list = reading.processList && turnover.listWith((process) => process.pid === pid);
    const usedBytes = list?.deviceUsedBytes ?? reading.memory?.usedBytes;
    this.record(
      confirmedOom(this, { time, processes: [], ...list, deviceUsedBytes: usedBytes }, sender, oom),
      time,
    );
  }

  endAlerts(time: number, reason?: ClearReason): void {
    this.alerts.update(time, this.reading.identity, undefined, () => reason);
  }

  /** A server that has just started took the device for itself, and is flat. */
  isFilledByDesign(): boolean {
    const [largest] = this.holders.workloads.live;
    if (!largest || largest.series.isClimbing) return false;
    const isNew =
      this.clock.now - (this.turnover.arrivedAt(largest) ?? -Infinity) < largest.series.warmupSeconds;
    return (
      isNew &&
      (100 * largest.series.usedBytes) / (this.capacityBytes ?? Infinity) >= this.options.warningPercent
    );
  }

  save(): SavedDevice {
    const { reading, time, clock, capacityBytes, alerts, ooms, series } = this;
    return {
      identity: reading.identity,
      time,
      clockOffset: clock.offset,
      capacityBytes,
      alerts: alerts.active.all,
      lastOoms: ooms.latest,
      series: series.save(),
      otherContainers: this.otherContainers.save(),
      accounts: this.accounts.save(),
    };
  }

  restore(saved: SavedDevice): void {
    const { time, clockOffset, capacityBytes, alerts, lastOoms, series } = saved;
    this.otherContainers.restore(saved.otherContainers);
    this.accounts.restore(saved.accounts);
    Object.assign(this, { time, capacityBytes });
    Object.assign(this.clock, { offset: clockOffset, now: time - clockOffset });
    if (series) this.series.restore(series);
    this.alerts.active.update(
      alerts.map(({ alert, device, owner, since, evidence }) => ({ alert, device, owner, since, evidence })),
    );
    this.ooms.latest = lastOoms;
  }

  restoreHolder(saved: SavedHolder): void {
    const holder = this.holders.restore(saved);
    if (saved.allocator) this.allocators.restore(holder, saved.allocator);
  }

  countXids(lastTime: number, xids: number[]): void {
    for (const xid of xids) {
      const known = this.xids.findIndex((one) => one.xid === xid);
      const count = (this.xids[known]?.count ?? 0) + 1;
      if (known >= 0) this.xids[known] = { xid, count, lastTime };
      else if (this.xids.length < MAX_XID_KINDS) this.xids.push({ xid, count, lastTime });
    }
  }

  private takeList(list: ProcessList): Gone {
    const gone = this.holders.update(this.clock.now, list);
    this.accounts.follow(this.time, this.holders.workloads.live, list, gone.processes.length > 0);
    return gone;
  }

  private observeProcesses(list: ProcessList, peakBytes: number): void {
    const { holders, turnover, clock, reading, capacityBytes } = this;
    const gone = list === turnover.list ? undefined : this.takeList(list);
    this.terms.apply(holders, list, gone !== undefined);
    holders.sample(clock.now, capacityBytes, freeAtPeak(reading));
    if (!gone) return;
    const goneBytes = gone.processes.reduce((sum, { usedBytes = 0 }) => sum + usedBytes, 0);
    this.attribution.update(reading.identity, list, goneBytes);
    for (const event of turnover.update(this, list, gone, peakBytes)) this.record(event);
  }

  private record(event: LocalEvent, time = this.time): void {
    const { owner, certainty, cause, culprit } = event;
    if (owner && certainty) this.ooms.add({ owner, certainty, time, cause, culprit });
    this.emit({ time, device: deviceRef(this.reading.identity), ...event });
  }

  private readonly whyCleared = ({ alert, owner }: Alert, pid?: number): ClearReason | undefined => {
    if ((alert !== 'leak' && alert !== 'oom_forecast') || !owner || !this.reading.processList)
      return undefined;
    const { workloads, processes } = this.holders;
    if (!workloads.live.some(({ key }) => key === owner.name)) return 'owner_left';
    const hasLeft = pid !== undefined && !processes.live.some(({ process }) => process?.pid === pid);
    return hasLeft ? 'process_left' : undefined;
  };

  private situation(): Situation {
    const { memory, processList } = this.reading;
    return {
      clock: this.clock,
      usedBytes: memory?.usedBytes ?? 0,
      capacityBytes: memory && capacityOf(memory),
      orphanedBytes: processList ? this.attribution.orphanedBytes : 0,
      leaks: this.leakCauses.filter(({ isExpected }) => !isExpected),
      workloads: this.holders.workloads.live,
      shares: this.shares,
      terms: this.terms,
      clients: this.allocators.all,
    };
  }
}
