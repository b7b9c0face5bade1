import { readText } from '../../system/files.ts';
import { loadAddon } from '../../system/addon.ts';
import type { Backend, BackendOptions } from '../backend.ts';
import type { Driver, Nvml } from './api.ts';
import { NvmlCard } from './card.ts';
import { KernelGpus } from './kernel-gpus.ts';
import { openLibrary } from './library.ts';
import { failure, required } from './status.ts';

/** NVML finds GPUs only when it starts, and starting wakes them all. So it is started and stopped as needed. */
class NvmlBackend implements Backend {
  readonly #driver: Driver;
  #cards: NvmlCard[] = [];
  /** The kernel's GPUs, as of the last listing. */
  #busIds: string[];
  #fingerprint?: number;
  /** How many of them NVML shows, once it has been asked: a container may be given only some. */
  #count?: number;
  #isStarted = false;

  constructor(
    nvml: Nvml,
    { procfs, sysfs, processesHidden = false, reconfigureSeconds = 0 }: BackendOptions,
  ) {
    this.#driver = {
      nvml,
      kernel: new KernelGpus(procfs, sysfs),
      start: () => this.#start(),
      procfs,
      processesHidden,
      reconfigureSeconds,
      isWsl: /microsoft/i.test(readText(`${procfs}/sys/kernel/osrelease`) ?? ''),
    };
    this.#busIds = this.#driver.kernel.busIds();
    if (this.#needsCount()) this.#start();
  }

  cardsChanged(): boolean {
    return this.#driver.kernel.fingerprint() !== this.#fingerprint || this.#needsCount();
  }

  listCards(): NvmlCard[] {
    this.#fingerprint = this.#driver.kernel.fingerprint();
    const busIds = this.#driver.kernel.busIds();
    if (busIds.join() !== this.#busIds.join()) {
      this.close();
      this.#cards = [];
      this.#busIds = busIds;
      this.#count = undefined;
    }
    if (this.#needsCount()) this.#start();
    if (this.#isStarted) this.#count = required(this.#driver.nvml.deviceCount(), 'count the GPUs');

    const count = this.#count ?? busIds.length;
    const before = this.#cards;
    this.#cards = Array.from({ length: count }, (_, index) => {
      const card = new NvmlCard(this.#driver, index, count === busIds.length ? busIds[index] : undefined);
      return before[index]?.id === card.id ? before[index] : card;
    });
    for (const card of before) if (!this.#cards.includes(card)) card.close();
    return this.#cards;
  }

  /** With coarse power control, an open device file alone keeps a GPU awake. */
  release(): void {
    this.close();
  }

  close(): void {
    for (const card of this.#cards) card.close();
    if (this.#isStarted) this.#driver.nvml.shutdown();
    this.#isStarted = false;
  }

  /** While every GPU sleeps, the kernel's list has to do. */
  #needsCount(): boolean {
    if (this.#count !== undefined) return false;
    return this.#busIds.length === 0 || this.#busIds.some((busId) => !this.#driver.kernel.isSuspended(busId));
  }

  #start(): void {
    if (this.#isStarted) return;
    const { nvml } = this.#driver;
    const { status } = nvml.init();
    if (status !== 0) throw failure('start NVML', status);
    this.#isStarted = true;
    this.#driver.version = nvml.driverVersion().value;
  }
}

export function openNvml(options: BackendOptions): Backend {
  const nvml = loadAddon().nvml as Nvml;
  openLibrary(nvml, options.nvmlLibrary);
  return new NvmlBackend(nvml, options);
}
