// The functions of native/nvml.cc.
import type { NativeGauge } from '../../system/addon.ts';
import type { KernelGpus } from './kernel-gpus.ts';

export type Handle = { readonly opaque: 'device' };
export type EventSet = { readonly opaque: 'events' };
export const PROCESS_LISTS = { Compute: 0, Graphics: 1, MPSCompute: 2 };

/** `value` is there only when `status` is 0. */
export interface Result<Value = never> {
  status: number;
  value?: Value;
}

export interface Nvml {
  /** Throws the loader's message. */
  open(path: string): void;
  init(): Result;
  shutdown(): Result;
  driverVersion(): Result<string>;
  deviceCount(): Result<number>;
  handle(index: number): Result<Handle>;
  uuid(device: Handle): Result<string>;
  name(device: Handle): Result<string>;
  pciBusId(device: Handle): Result<string>;
  numaNode(device: Handle): Result<number>;
  /** Fills in used, total, free and reserved bytes, with NaN for the unknown. Returns the status. */
  memory(device: Handle, bytes: Float64Array): number;
  gauge(device: Handle): NativeGauge;
  /** Fills in their count, then each one's pid and bytes, with NaN for unknown bytes. Returns the status. */
  processes(device: Handle, list: number, entries: Float64Array): number;
  /** Pairs of pid and per cent, of the processes that have worked since then. */
  processUtilization(device: Handle, sinceMicroseconds: number): Result<Float64Array>;
  /** Fills in a status and a value each for per cent busy, Celsius, milliwatts, and corrected and uncorrected errors. */
  sensors(device: Handle, pairs: Float64Array): void;
  migEnabled(device: Handle): Result<boolean>;
  migSlots(device: Handle): Result<number>;
  migHandle(device: Handle, slot: number): Result<Handle>;
  gpuInstanceId(device: Handle): Result<number>;
  watchXids(device: Handle): Result<EventSet>;
  /** Fills in one number, and returns the status. */
  nextXid(events: EventSet, xid: Float64Array): number;
  unwatchXids(events: EventSet): Result;
}

/** The library, and what is the same for all its GPUs. */
export interface Driver {
  nvml: Nvml;
  kernel: KernelGpus;
  /** Initialises the library, unless it is already. */
  start(): void;
  version?: string;
  procfs: string;
  processesHidden: boolean;
  reconfigureSeconds: number;
  isWsl: boolean;
}
