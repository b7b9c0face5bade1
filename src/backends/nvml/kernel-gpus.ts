// What NVIDIA's kernel module reports about its GPUs, with no library and without waking one.
import { loadAddon } from '../../system/addon.ts';
import { listFolder, readText } from '../../system/files.ts';
import { isSuspendAllowed, isSuspended } from '../power.ts';

/** The driver wants two idle checks in a row, 5 s apart. */
const SUSPENDS_AFTER_SECONDS = 10;

/** The kernel's 0000:1a:00.0 is NVML's 00000000:1A:00.0. */
export const toNvmlBusId = (busId: string): string => busId.toUpperCase().padStart(16, '0');
export const toKernelBusId = (busId: string): string => busId.toLowerCase().replace(/^0+(?=\w{4}:)/, '');

export class KernelGpus {
  readonly #folder: string;
  readonly #sysfs: string;
  readonly #hasRuntimeD3 = new Map<string, boolean>();

  constructor(procfs: string, sysfs: string) {
    this.#folder = `${procfs}/driver/nvidia/gpus`;
    this.#sysfs = sysfs;
  }

  /** Changes with `busIds`, and is cheaper: each GPU is a subfolder, and so one more link. */
  fingerprint(): number | undefined {
    return loadAddon().fingerprint(this.#folder);
  }

  /** In bus order, as NVML counts them. Empty on WSL and Jetson. */
  busIds(): string[] {
    return listFolder(this.#folder).sort((a, b) => (toNvmlBusId(a) < toNvmlBusId(b) ? -1 : 1));
  }

  isSuspended(busId: string): boolean {
    return isSuspended(this.#pciFolder(busId));
  }

  suspendsAfterSeconds(busId: string): number | undefined {
    if (!isSuspendAllowed(this.#pciFolder(busId))) return undefined;
    // The file takes the driver's lock, and its answer is fixed when the module loads.
    const isEnabled =
      this.#hasRuntimeD3.get(busId) ??
      /^Runtime D3 status:\s+Enabled/m.test(readText(`${this.#folder}/${busId}/power`) ?? '');
    this.#hasRuntimeD3.set(busId, isEnabled);
    return isEnabled ? SUSPENDS_AFTER_SECONDS : undefined;
  }

  #pciFolder(busId: string): string {
    return `${this.#sysfs}/bus/pci/devices/${busId}`;
  }
}
