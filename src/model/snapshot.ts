// The one truth that every output shows. /api/v1/snapshot is this type with its keys in snake case,
// so field names are public. Times are seconds since the Unix epoch, and what is unknown is left out.
import type { AlertKind } from './alert-table.ts';
import type { Alert, Certainty, Worded } from './alert.ts';
import type { ClientsHealth, ClientState } from './client.ts';
import type { BackendName, DeviceIdentity, DeviceRef } from './device.ts';
import type { OomCause } from './oom-cause.ts';
import type { Owner, WorkloadInfo } from './owner.ts';
import type { Problem } from './problem.ts';
import type { Sensors } from './reading.ts';

export interface Usage {
  usedBytes?: number;
  /** The highest sample in the trailing peak window. */
  peakBytes?: number;
  /** Sustained growth; 0 when none has been found. */
  growthBytesPerSecond?: number;
  /** It is too young to be judged, so a growth of 0 says nothing. A device is so while one of its owners is. */
  warmingUp?: boolean;
  /** While it warms up: how fast its floor has moved in the last minutes. */
  measuredBytesPerSecond?: number;
  /** While something leaks: until the device, or a leaking owner's limit, runs out. Not on a process. */
  timeToOomSeconds?: number;
  /** Where it is that limit which runs out. */
  forecastLimitBytes?: number;
}

/** What a workload has held on one device. */
export interface WorkloadTotals extends WorkloadInfo {
  owner: Owner;
  /** When the sums began. Like them, it is left out where the driver gives no sizes. */
  countedSince?: number;
  byteSeconds?: number;
  /** Only once its utilisation has been known. */
  idleByteSeconds?: number;
  idleSeconds?: number;
  lifetimePeakBytes?: number;
}

export interface WorkloadSnapshot extends WorkloadTotals, Usage {
  /** Its average over the last minutes, and the verdict on that. */
  utilizationRatio?: number;
  idle?: boolean;
  /** Its share of the device, and who gave it: `policy`, or the client's name for it. */
  limitBytes?: number;
  limitSource?: string;
}

export interface PastWorkload extends WorkloadTotals, Pick<Usage, 'peakBytes'> {
  /** Left out while the device is not read, since it may still run. */
  endTime?: number;
}

export interface ProcessSnapshot extends Usage {
  owner: Owner;
  pid: number;
  name: string;
  /** From the Python client. */
  client?: ClientState;
}

/** What the analysis makes of one device's reading. */
export interface DeviceState extends Usage, Sensors {
  totalBytes?: number;
  freeBytes?: number;
  reservedBytes?: number;
  unattributedBytes?: number;
  /** The unattributed bytes, where only our own container is listed and they are enough for a process. */
  otherContainersBytes?: number;
  processListAgeSeconds?: number;
  /** Every process on the device, whatever the caps. */
  processCount?: number;
  /** How many the caps left out of `processes` and `workloads`. */
  omittedProcesses?: number;
  omittedWorkloads?: number;
  /** Largest first. */
  workloads: WorkloadSnapshot[];
  processes: ProcessSnapshot[];
}

export interface XidCount {
  xid: number;
  count: number;
  lastTime: number;
}

export interface LastOom {
  owner: Owner;
  certainty: Certainty;
  cause?: OomCause;
  culprit?: string;
  time: number;
}

export interface DeviceSnapshot extends DeviceIdentity, DeviceState {
  /** False once it stopped answering. It then has no readings. */
  up: boolean;
  problem?: Problem;
  /** What limits its readings while it is up, such as a process list that fails. */
  notice?: Problem;
  asleep?: boolean;
  /** When its readings were taken. */
  sampleTime?: number;
  xids: XidCount[];
  /** Since the daemon started. Left out on a MIG parent, which has no memory of its own. */
  ooms?: Record<Certainty, number>;
  /** Each owner's latest, for an hour. */
  lastOoms?: LastOom[];
  /** Those that have an account and no reading. */
  pastWorkloads?: PastWorkload[];
}

export interface BackendHealth {
  backend: BackendName;
  /** Unknown until the first sample was tried, and while paused. */
  up?: boolean;
  problem?: Problem;
  probeRestarts: number;
  /** Probes that could not be killed, and still exist. */
  stuckProbes: number;
  /** Time spent in driver calls for the last sample. */
  sampleDurationSeconds?: number;
  lastSampleTime?: number;
}

export interface Thresholds {
  warningPercent: number;
  criticalPercent: number;
}

export interface Snapshot {
  time: number;
  version: string;
  hostname: string;
  /** The figures are made up. */
  demo: boolean;
  paused: boolean;
  /** We run outside the host's pid namespace or have no procfs, so not every process is listed and named. */
  processesHidden: boolean;
  /** Those of our own container are, all the same. */
  containerOnly?: boolean;
  thresholds: Thresholds;
  backends: BackendHealth[];
  devices: DeviceSnapshot[];
  alerts: Worded<Alert>[];
  alertTotals: { alert: AlertKind; count: number }[];
  exporter: {
    startTime: number;
    /** The path of --client.socket, where there is one. */
    clientSocket?: string;
    clients?: ClientsHealth;
    /** Present while OTLP is on. */
    otlpExports?: { success: number; failure: number };
    /** The bundles that were written since the start, and are still kept. */
    incidents?: { id: string; time: number; device: DeviceRef; owner?: Owner }[];
  };
}
