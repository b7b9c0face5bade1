// What the analysis of the driver's figures says of the command's processes.
import type { DeviceEvent, Worded } from '../../model/alert.ts';
import { isChosen } from '../../model/device-choice.ts';
import { deviceKey, type DeviceRef } from '../../model/device.ts';
import type { ProcessSnapshot, Snapshot } from '../../model/snapshot.ts';
import { wordEvent } from '../../views/messages.ts';
import type { WatchedProcess } from './result.ts';

const MAX_WATCHED = 1000;

export class LeakWatch {
  /** The latest of each kind of alert. */
  readonly alerts = new Map<string, Worded<DeviceEvent>>();
  private readonly leaks = new Map<number | undefined, Worded<DeviceEvent>>();
  private readonly watched = new Map<number, WatchedProcess>();

  constructor(
    private readonly isOwnPid: (pid: number) => boolean,
    private readonly isOwnOwner: (name: string) => boolean,
  ) {}

  get processes(): WatchedProcess[] {
    return [...this.watched.values()];
  }

  /** The first of each process. */
  get firedLeaks(): Worded<DeviceEvent>[] {
    return [...this.leaks.values()];
  }

  addEvent(event: Worded<DeviceEvent>): void {
    const { alert, owner, evidence } = event;
    if (event.event !== 'alert_fired' || !alert || !owner || !this.isOwnOwner(owner.name)) return;
    // An owner may be a whole container, with other programs in it.
    const pids = [evidence, ...(evidence.fastestProcesses ?? [])].flatMap(({ pid }) => pid ?? []);
    if (pids.length > 0 && !pids.some(this.isOwnPid)) return;
    this.alerts.set(alert, event);
    if (alert === 'leak' && !this.leaks.has(evidence.pid) && this.leaks.size < MAX_WATCHED)
      this.leaks.set(evidence.pid, event);
  }

  /** An owner's alert fires once. If a neighbour's leak fired it, no event tells of the command's. */
  private joinAlert({ alerts, time }: Snapshot, place: DeviceRef, process: ProcessSnapshot): void {
    const { pid, name: processName, owner, growthBytesPerSecond } = process;
    const isTold = ({ evidence }: DeviceEvent): boolean =>
      evidence.pid === undefined || this.isOwnPid(evidence.pid);
    if (!growthBytesPerSecond || this.firedLeaks.some(isTold)) return;
    const { device } =
      alerts.find(
        (one) =>
          one.alert === 'leak' &&
          one.owner?.name === owner.name &&
          deviceKey(one.device) === deviceKey(place),
      ) ?? {};
    const evidence = { pid, processName, growthBytesPerSecond };
    if (device)
      this.addEvent(wordEvent({ event: 'alert_fired', alert: 'leak', time, device, owner, evidence }));
  }

  addSnapshot(snapshot: Snapshot, names: string[]): void {
    for (const device of snapshot.devices.filter((one) => isChosen(one, names))) {
      const { backend, processes } = device;
      for (const process of processes) {
        const { pid, name, warmingUp, growthBytesPerSecond } = process;
        if (backend === 'demo' || !this.isOwnPid(pid)) continue;
        this.joinAlert(snapshot, device, process);
        const before = this.watched.get(pid);
        const isOnGpu = backend !== 'host';
        if (before ? before.isOnGpu && !isOnGpu : this.watched.size >= MAX_WATCHED) continue;
        const judged =
          (before?.judged && before.isOnGpu === isOnGpu) ||
          (!warmingUp && growthBytesPerSecond !== undefined);
        this.watched.set(pid, { pid, name, isOnGpu, judged });
      }
    }
  }
}
