import type { Device } from '../backends/backend.ts';
import { toProblem, type Problem } from '../model/problem.ts';
import {
  PROCESS_UTILIZATION_EVERY_SECONDS,
  type DeviceReading,
  type MemoryReading,
  type ProcessList,
  type ProcessReading,
  type ProcessUtilization,
} from '../model/reading.ts';

const LIST_AT_LEAST_EVERY_SECONDS = 5;

/** Reads one device, and keeps what carries over between readings: its peak and its process list. */
export class DeviceReader {
  private memory: MemoryReading | undefined;
  private peakBytes: number | undefined;
  private list: ProcessList | undefined;
  private listProblem: Problem | undefined;
  private processUtilization: ProcessUtilization[] | undefined;
  /** On the sampler's clock. */
  private utilizationReadAt = -Infinity;
  listedAt = -Infinity;

  constructor(public device: Device) {}

  readMemory(): void {
    this.memory = this.device.readMemory();
    if (this.memory) this.notePeak(this.memory.usedBytes);
  }

  notePeak(usedBytes: number): void {
    this.peakBytes = Math.max(this.peakBytes ?? 0, usedBytes);
  }

  /** `intervalSeconds` is the wait until the next chance. */
  wantsList(now: number, intervalSeconds: number): boolean {
    if (now - this.listedAt + intervalSeconds / 2 >= LIST_AT_LEAST_EVERY_SECONDS) return true;
    return this.list !== undefined && this.list.deviceUsedBytes !== this.memory?.usedBytes;
  }

  readList(now: number, time: number): void {
    const before = this.memory?.usedBytes;
    const processes = this.readProcesses();
    this.readMemory();
    const deviceUsedBytes = this.memory?.usedBytes;
    this.list = processes && { time, processes, deviceUsedBytes, exhaustive: this.device.listsEveryProcess };
    // If memory moved during the call, the list may show either side of it: ask again soon.
    this.listedAt = before === deviceUsedBytes ? now : now - LIST_AT_LEAST_EVERY_SECONDS;
  }

  readUtilizationIfDue(now: number, time: number): void {
    if (now - this.utilizationReadAt < PROCESS_UTILIZATION_EVERY_SECONDS || !this.list?.processes.length)
      return;
    this.utilizationReadAt = now;
    this.processUtilization = this.device.readProcessUtilization?.(time - PROCESS_UTILIZATION_EVERY_SECONDS);
  }

  takeReading(): DeviceReading {
    const { device, memory, peakBytes, list, processUtilization } = this;
    // Sensors first: if they throw, the peak and the Xids are still there for the next try.
    const sensors = device.readSensors?.();
    this.peakBytes = this.processUtilization = undefined;
    const xids = device.takeXids?.();
    return {
      identity: device.identity,
      memory,
      peakBytes,
      processList: list,
      sensors,
      processUtilization,
      xids: xids?.length ? xids : undefined,
      notice: this.listProblem ?? device.notice,
    };
  }

  private readProcesses(): ProcessReading[] | undefined {
    try {
      const processes = this.device.readProcesses(this.memory?.usedBytes);
      this.listProblem = undefined;
      return processes;
    } catch (error) {
      if (toProblem(error).code !== 'process_list_failed') throw error;
      this.listProblem = toProblem(error);
      return undefined;
    }
  }
}
