// The contract between a vendor and the probe. Every call is synchronous and may hang or crash:
// a GPU is read only in the probe. Failures are thrown as ProblemError, with a cure.
import type { DeviceIdentity } from '../model/device.ts';
import type {
  DeviceReading,
  MemoryReading,
  ProcessReading,
  ProcessUtilization,
  Sensors,
} from '../model/reading.ts';
import type { NativeGauge } from '../system/addon.ts';

export interface BackendOptions {
  procfs: string;
  sysfs: string;
  /** We run outside the host's pid namespace: process lists may be partial, or have foreign pids. */
  processesHidden?: boolean;
  nvmlLibrary?: string;
  rocmLibrary?: string;
  /** A regular expression: host processes to list whatever their size. */
  hostProcesses?: string;
  /** How long a MIG GPU may have no readable instance before it is down. */
  reconfigureSeconds?: number;
  /** When the daemon started: the origin of the demo's story. */
  startTime?: number;
}

/** A method throws when the device is lost, and leaves out what the device merely does not report. */
export interface Device {
  readonly identity: DeviceIdentity;
  readonly notice?: DeviceReading['notice'];
  /** Not so on AMD, whose lists miss other users' graphics clients. */
  readonly listsEveryProcess?: boolean;
  /** Cheap: called several times a second. A `mig_instance_gone` leaves the card up. */
  readMemory(): MemoryReading | undefined;
  /** The used bytes of `readMemory`, for the reads between two samples. */
  readonly gauge?: NativeGauge;
  /**
   * Expensive, so it is rate-limited. One entry per pid. A `process_list_failed` leaves the device up.
   * `usedBytes` were read just before.
   */
  readProcesses(usedBytes?: number): ProcessReading[] | undefined;
  /** Expensive, so it is seldom called. Of the processes that have worked since that time. */
  readProcessUtilization?(since: number): ProcessUtilization[] | undefined;
  readSensors?(): Sensors;
  /** The Xid errors since the last call. It never waits. */
  takeXids?(): number[];
}

/** A card's runtime suspend. No method wakes the card. */
export interface CardPower {
  isSuspended(): boolean;
  /** How long it must be left alone before it suspends. Unknown for a card that cannot. */
  suspendsAfterSeconds(): number | undefined;
  /** Names a card that was asleep before it could be opened. */
  describe(): Pick<DeviceReading, 'identity' | 'unnamed'>;
}

/** What fails as one, and so what the supervisor isolates: a physical GPU. */
export interface Card {
  /** The same in every probe process, and known without touching the card. */
  readonly id: string;
  readonly power?: CardPower;
  /**
   * The card's devices as they are now: itself, or its partitions, or a MIG parent and its instances.
   * Called again every few seconds, and at once after a read threw. A card that has more to ask once it
   * knows its name gives that to `onIdentified` first.
   */
  open(onIdentified?: (identity: DeviceIdentity) => void): Device[];
}

export interface Backend {
  /** Must touch no single card, so that one that hangs cannot hide the others. Called every few seconds. */
  listCards(): Card[];
  /** Asked before every sample: whether `listCards` is due at once. */
  cardsChanged?(): boolean;
  /** Lets go of the driver while every card is left to sleep. The next `open` of a card takes it again. */
  release?(): void;
  close?(): void;
  /** Steps the backend's clock through a made-up past, yielding each time. Only the demo has one. */
  replayPast?(): Iterable<number>;
}
