// What survives a restart. This is a stored format: a change needs a new version and a migration.
import type { Alert, DeviceEvent, Worded } from './alert.ts';
import type { DeviceIdentity } from './device.ts';
import type { Growth } from './growth.ts';
import type { Owner } from './owner.ts';
import type { LastOom, PastWorkload } from './snapshot.ts';

/** Its times are the device's steady ones. */
export interface SavedSeries {
  lastTime: number;
  activeSince: number;
  usedBytes: number;
  peakBytes: number;
  growth?: Growth;
  /** Each tier's ring of lows and highs, as little-endian 32-bit floats in base64: whole, or as runs of equal buckets. */
  cells: string;
}

export interface SavedDevice {
  identity: DeviceIdentity;
  time: number;
  clockOffset: number;
  capacityBytes?: number;
  alerts: Alert[];
  lastOoms: LastOom[];
  series?: SavedSeries;
  /** From format 2. */
  otherContainers?: Pick<SavedSeries, 'lastTime' | 'cells'>;
  accounts?: PastWorkload[];
}

/** It belongs to the device before it. */
export interface SavedHolder {
  key: string;
  owner: Owner;
  process?: { pid: number; name: string };
  ended: boolean;
  series: SavedSeries;
  /** From format 2. */
  allocator?: SavedAllocator;
}

export interface SavedAllocator {
  series: SavedSeries;
  reservedCells: string;
  floor: SavedSteps;
  overhead: SavedSteps;
}

export interface FloorPoint {
  time: number;
  steps: number;
  bytes: number;
}

/** A rise of the floor, by so many bytes in so many seconds. */
export interface Tooth {
  start: FloorPoint;
  bytes: number;
  seconds: number;
}

/** Of the rises that were freed: the largest size and length, and the floor after each. */
export interface SavedTeeth {
  bytes: number;
  seconds: number;
  troughs: FloorPoint[];
}

/** What a process held between its steps, and what was made of that. */
export interface SavedSteps {
  points: FloorPoint[];
  /** `multiple` is that of the window in which it was found. */
  rise?: { start: FloorPoint; multiple: number; growth: Growth; isCalled: boolean };
  /** The last rise that stopped, and may still be freed. */
  stopped?: Tooth;
  teeth: SavedTeeth;
  /** A leak that was called from the troughs between the teeth. */
  underTeeth?: Growth;
  /** What came before the end of a rise cannot start the next. */
  endedAt: number;
}

export type SavedItem = { device: SavedDevice } | { holder: SavedHolder } | { event: Worded<DeviceEvent> };
