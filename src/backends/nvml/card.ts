import type { DeviceIdentity } from '../../model/device.ts';
import { ProblemError } from '../../model/problem.ts';
import type { Card, CardPower, Device } from '../backend.ts';
import type { Driver, Handle } from './api.ts';
import { toKernelBusId, toNvmlBusId } from './kernel-gpus.ts';
import { isMigEnabled, NO_INSTANCE_READABLE, openInstances } from './mig.ts';
import { OtherLists } from './other-lists.ts';
import { readMemory, readProcesses, readProcessUtilization, readSensors } from './readings.ts';
import { isUnsupported, optional, required, STATUS } from './status.ts';
import { isUnified, unifiedReaders } from './unified.ts';
import { XidWatch } from './xids.ts';

/** Whichever GPU is at one NVML index. */
export class NvmlCard implements Card {
  readonly id: string;
  readonly power: CardPower = {
    isSuspended: () => this.busId !== undefined && this.driver.kernel.isSuspended(this.busId),
    suspendsAfterSeconds: () =>
      this.busId === undefined ? undefined : this.driver.kernel.suspendsAfterSeconds(this.busId),
    describe: () => {
      const pciBusId = toNvmlBusId(this.busId ?? '');
      return { identity: { ...this.common(), uuid: `pci-${pciBusId}`, pciBusId }, unnamed: true };
    },
  };
  private readonly xids: XidWatch;
  private uuid?: string;
  /** It has been opened without a fault. */
  private hasAnswered = false;
  /** Since when MIG access is denied with no instance to read, on the clock of `performance.now`. */
  private deniedSince?: number;
  /** Kept between opens, because it remembers how its used bytes are counted. */
  private unified?: Device;

  /** The bus id, where the kernel gives it, is the better id: it stays when indexes shift. */
  constructor(
    private readonly driver: Driver,
    private readonly index: number,
    private busId?: string,
  ) {
    this.id = busId ?? String(index);
    this.xids = new XidWatch(driver.nvml);
  }

  open(onIdentified?: (identity: DeviceIdentity) => void): Device[] {
    this.driver.start();
    const devices = this.openDevices(onIdentified);
    this.hasAnswered = true;
    return devices;
  }

  close(): void {
    this.xids.stop();
    this.unified = undefined;
  }

  private openDevices(onIdentified?: (identity: DeviceIdentity) => void): Device[] {
    const { driver } = this;
    const { nvml } = driver;
    const handle = required(nvml.handle(this.index), `open GPU ${this.index}`);
    const identity = this.identify(handle);
    onIdentified?.(identity);
    if (identity.uuid !== this.uuid) this.close();
    this.uuid = identity.uuid;
    if (identity.pciBusId) this.busId = toKernelBusId(identity.pciBusId);
    this.xids.start(handle);
    if (this.unified) return [this.unified];

    const otherLists = new OtherLists();
    const gpu: Device = {
      identity,
      readMemory: () => readMemory(nvml, handle),
      listsEveryProcess: true,
      readProcesses(usedBytes) {
        otherLists.usedBytes = usedBytes;
        return readProcesses(driver, [handle], otherLists);
      },
      readProcessUtilization: (since) => readProcessUtilization(nvml, handle, since),
      readSensors: () => readSensors(nvml, handle),
      takeXids: () => this.xids.take(),
    };
    if (isMigEnabled(nvml, handle)) return this.openMig(gpu, handle);
    this.deniedSince = undefined;
    if (!isUnified(nvml, handle, identity.model)) return [{ ...gpu, gauge: nvml.gauge(handle) }];
    this.unified = {
      ...gpu,
      ...unifiedReaders(driver, handle),
      identity: { ...identity, memory: 'unified' },
    };
    return [this.unified];
  }

  private common(): Omit<DeviceIdentity, 'uuid'> {
    return { backend: 'nvml', gpu: String(this.index), memory: 'dedicated', vendor: 'NVIDIA' };
  }

  private identify(handle: Handle): DeviceIdentity {
    const { nvml, version } = this.driver;
    const pciBusId = optional(nvml.pciBusId(handle));
    const uuid = nvml.uuid(handle);
    const numa = nvml.numaNode(handle);
    return {
      ...this.common(),
      uuid:
        isUnsupported(uuid) && pciBusId ? `pci-${pciBusId}` : required(uuid, `identify GPU ${this.index}`),
      model: optional(nvml.name(handle)),
      driverVersion: version,
      pciBusId,
      numa: numa.status === STATUS.NOT_SUPPORTED ? false : numa.status === 0 || undefined,
    };
  }

  private openMig(gpu: Device, handle: Handle): Device[] {
    const { instances, notice } = openInstances(this.driver, handle, gpu.identity);
    if (notice && instances.length === 0)
      this.deniedSince ??= this.hasAnswered ? performance.now() : -Infinity;
    else this.deniedSince = undefined;
    this.checkAccess();
    return [{ ...this.migParent(gpu, handle), notice }, ...instances];
  }

  /** Having no instance to read is a step of every reconfiguration, and a fault only when it lasts. */
  private checkAccess(): void {
    if (this.deniedSince === undefined) return;
    const { cause, cure, code } = NO_INSTANCE_READABLE;
    if (performance.now() - this.deniedSince > this.driver.reconfigureSeconds * 1000)
      throw new ProblemError(cause, cure, code);
  }

  private migParent(gpu: Device, handle: Handle): Device {
    return {
      ...gpu,
      identity: { ...gpu.identity, migParent: true },
      readMemory: () => {
        if (optional(this.driver.nvml.migEnabled(handle)) === false)
          throw new ProblemError(`GPU ${this.index} has left MIG mode`, undefined, 'mig_failed');
        this.checkAccess();
        return undefined;
      },
      readProcesses: () => undefined,
    };
  }
}
