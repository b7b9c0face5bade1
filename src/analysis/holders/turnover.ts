// Follows a device's process lists, and notes who came and went.
import type { ProcessList, ProcessReading } from '../../model/reading.ts';
import { suspectedOom, type LocalEvent } from '../oom/detection.ts';
import type { SceneSource } from '../oom/scene.ts';
import type { Gone, Holder } from './holders.ts';

/** Smaller workloads would flood the events. */
const LARGE_SHARE = 0.05;
/** After a longer silence we did not see it happen. */
const WITNESSED_WITHIN_SECONDS = 150;

export class Turnover {
  list: ProcessList | undefined;
  /** The list before the last in which a process went: the scene of an OOM. */
  listBeforeExit: ProcessList | undefined;
  /** Since when the lists have come with no long gap. */
  watchedSince = Infinity;
  private listedAt = -Infinity;
  /** Workloads that we saw arrive, and when. Those found running at our own start are not among them. */
  private readonly arrivals = new WeakMap<Holder, { time: number; isAnnounced: boolean }>();
  private readonly known = new WeakSet<Holder>();

  /** Call it once the device's holders have taken the list, and before its leak causes have. */
  update(device: SceneSource, list: ProcessList, gone: Gone, peakBytes: number): LocalEvent[] {
    const { holders, capacityBytes = Infinity } = device;
    const { now } = device.clock;
    const isWitnessed = now - this.listedAt <= WITNESSED_WITHIN_SECONDS;
    const events: LocalEvent[] = [];
    const isLarge = ({ series }: Holder): boolean => series.peakBytes >= LARGE_SHARE * capacityBytes;
    if (gone.processes.length > 0) this.listBeforeExit = this.list;
    if (!isWitnessed) this.watchedSince = now;
    else {
      const oom = this.list && suspectedOom(device, this.list, gone, peakBytes);
      if (oom) events.push(oom);
      for (const workload of gone.workloads)
        if (isLarge(workload))
          events.push({
            event: 'workload_ended',
            owner: workload.owner,
            evidence: { usedBytes: workload.series.peakBytes },
          });
    }
    for (const workload of gone.workloads) this.known.delete(workload);
    holders.workloads.live.forEach((workload) => {
      if (!this.known.has(workload)) {
        this.known.add(workload);
        if (isWitnessed) this.arrivals.set(workload, { time: now, isAnnounced: false });
      }
      const arrival = this.arrivals.get(workload);
      if (!arrival || arrival.isAnnounced || !isLarge(workload)) return;
      arrival.isAnnounced = true;
      events.push({
        event: 'workload_started',
        owner: workload.owner,
        evidence: { usedBytes: workload.usedBytes },
      });
    });
    this.list = list;
    this.listedAt = now;
    return events;
  }

  /** The newest list that has the process, which may have just left. Else the newest of all. */
  listWith(isWanted: (process: ProcessReading) => boolean): ProcessList | undefined {
    const { list, listBeforeExit: before } = this;
    const isRecent = list && before && list.time - before.time <= WITNESSED_WITHIN_SECONDS;
    return isRecent && !list.processes.some(isWanted) && before.processes.some(isWanted) ? before : list;
  }

  arrivedAt(workload: Holder): number | undefined {
    return this.arrivals.get(workload)?.time;
  }
}
