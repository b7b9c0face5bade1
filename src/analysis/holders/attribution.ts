// Splits a device's used bytes, as read with its process list, into owned and not owned.
import { hasOwnerlessMemory, type DeviceIdentity } from '../../model/device.ts';
import { MiB } from '../../model/format.ts';
import type { ProcessList } from '../../model/reading.ts';
import type { SavedDevice } from '../../model/saved-state.ts';
import { History } from '../series/history.ts';

/** The driver itself leaves some dozens of MiB unattributed. */
const SMALLEST_NEIGHBOUR_BYTES = 256 * MiB;

/** What a list of our own container leaves of the device's used bytes. */
export function otherContainersBytes(device: DeviceIdentity, list?: ProcessList): number | undefined {
  if (list?.otherContainersBytes) return list.otherContainersBytes;
  if (!list?.containerOnly || device.memory === 'unified') return undefined;
  const rest = list.processes.reduce(
    (left, { usedBytes = NaN }) => left - usedBytes,
    list.deviceUsedBytes ?? NaN,
  );
  return rest >= SMALLEST_NEIGHBOUR_BYTES ? rest : undefined;
}

export class Attribution {
  /** Unknown while some process's size is. */
  unattributedBytes: number | undefined;
  /** The part that surely has no live owner. */
  orphanedBytes = 0;
  private leftBehindBytes = 0;

  update(device: DeviceIdentity, list: ProcessList, goneBytes: number): void {
    const { processes, deviceUsedBytes, partial } = list;
    let ownedBytes = 0;
    let deadBytes = 0;
    processes.forEach(({ usedBytes = NaN, exited }) => {
      ownedBytes += usedBytes;
      if (exited) deadBytes += usedBytes;
    });
    const before = this.unattributedBytes;
    const rest = Math.max(0, (deviceUsedBytes ?? NaN) - ownedBytes);
    this.unattributedBytes = Number.isNaN(rest) ? undefined : rest;
    if (Number.isNaN(rest) || partial || hasOwnerlessMemory(device)) {
      this.orphanedBytes = this.leftBehindBytes = 0;
      return;
    }
    // Managed memory is charged to nobody, so beside a live process only what a dead one left counts.
    const inherited = Math.min(goneBytes, Math.max(0, rest - (before ?? rest)));
    this.leftBehindBytes = Math.min(rest, this.leftBehindBytes + inherited);
    const isDeserted = list.exhaustive && processes.every(({ exited }) => exited);
    this.orphanedBytes = deadBytes + (isDeserted ? rest : this.leftBehindBytes);
  }
}

/** What other containers held over time. It takes no memory until there is one. */
export class OtherContainers {
  history: History | undefined;
  private lastTime = 0;

  add(now: number, device: DeviceIdentity, list?: ProcessList): void {
    const bytes = otherContainersBytes(device, list);
    if (!bytes) return;
    (this.history ??= new History()).add(now, bytes, bytes);
    this.lastTime = now;
  }

  save(): SavedDevice['otherContainers'] {
    return this.history && { lastTime: this.lastTime, cells: this.history.save() };
  }

  restore(saved: SavedDevice['otherContainers']): void {
    if (!saved) return;
    (this.history = new History()).restore(saved.cells, saved.lastTime);
    this.lastTime = saved.lastTime;
  }
}
