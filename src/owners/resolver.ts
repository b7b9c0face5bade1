// Gives every process in a device's list its name and owner. It remembers only the pids that are listed now.
import { deviceKey, type BackendName, type DeviceIdentity, type PidSource } from '../model/device.ts';
import type { Log } from '../model/log.ts';
import type { ProcessList, ProcessReading } from '../model/reading.ts';
import { CommandLines } from './command-lines.ts';
import { Directory } from './directory.ts';
import type { Sources } from './known-process.ts';
import { ListedPid } from './listed-pid.ts';
import { Procfs } from './procfs.ts';
import {
  hidepidProblem,
  mayListContainer,
  pidAccess,
  warnOnce,
  type OwnerOptions,
  type PidAccess,
} from './visibility.ts';

interface DeviceList {
  isHidden: boolean;
  pids: Map<number, ListedPid>;
  identified: ProcessList;
}

export class OwnerResolver {
  readonly sources: Sources;
  private readonly lists = new Map<string, DeviceList>();
  private readonly warn: ReturnType<typeof warnOnce>;
  private readonly access = new Map<BackendName, PidAccess>();
  /** Of the driver that decides whose pids are listed, once it has answered. */
  driverVersion: string | undefined;

  constructor(
    private readonly options: OwnerOptions,
    private readonly backends: PidSource[],
    log: Log,
  ) {
    this.warn = warnOnce(log);
    // A container's own passwd file is right for its own processes.
    const isContained = backends.some((backend) => mayListContainer(options, backend));
    this.sources = {
      procfs: new Procfs(options.procfs),
      commandLines: new CommandLines(),
      directory: new Directory(
        { ...options, passwd: options.passwd ?? (isContained ? '/etc/passwd' : undefined) },
        log,
      ),
    };
    for (const backend of backends) {
      const access = pidAccess(options, backend);
      this.access.set(backend.name, access);
      if (access.limit && !mayListContainer(options, backend)) this.warn(access.limit);
    }
  }

  /** The narrowest among the backends, or that of one. */
  scope(backend?: BackendName): PidAccess['scope'] {
    const scopes = [...this.access].flatMap(([name, { scope }]) => ((backend ?? name) === name ? scope : []));
    return (['none', 'container'] as const).find((scope) => scopes.includes(scope)) ?? 'all';
  }

  accessTo({ backend: name, driverVersion }: DeviceIdentity): PidAccess {
    const backend = this.backends.find((one) => one.name === name);
    if (backend?.pids === 'either' && driverVersion !== this.driverVersion)
      this.access.set(name, pidAccess(this.options, backend, (this.driverVersion = driverVersion)));
    const access = this.access.get(name) ?? { scope: 'all' };
    if (access.limit) this.warn(access.limit);
    return access;
  }

  get hasSeenPods(): boolean {
    return this.sources.directory.hasSeenPods;
  }

  /** To be awaited before the exit, which must know whether a read is stuck. */
  drain(): Promise<void> {
    return this.sources.commandLines.drain();
  }

  /** The same object until the list or a name in it changes. `now` is in seconds on a steady clock. */
  identify(device: DeviceIdentity, list: ProcessList, now: number): ProcessList {
    const key = deviceKey(device);
    const known = this.lists.get(key);
    const { scope, isUnsized } = this.accessTo(device);
    if (isUnsized)
      list = {
        ...list,
        processes: list.processes.map((one) => ({ ...one, usedBytes: one.usedBytes || undefined })),
      };
    if (known?.identified.time === list.time) {
      const isCurrent = ({ pid, identity, isUnnamed = false }: ProcessReading): boolean => {
        const listed = known.pids.get(pid);
        return !listed || (listed.identityAt(now) === identity && listed.isUnnamed === isUnnamed);
      };
      if (!known.identified.processes.every(isCurrent)) {
        const processes = list.processes.map((one) => describe(one, known.pids.get(one.pid), now));
        known.identified = { ...known.identified, processes };
      }
      return known.identified;
    }

    const isHidden = scope === 'none';
    const previous = known?.identified.processes ?? [];
    const hasSamePids =
      previous.length === list.processes.length &&
      list.processes.every(({ pid }, at) => pid === previous[at]?.pid);
    const pids = known && hasSamePids ? known.pids : new Map<number, ListedPid>();
    const processes = list.processes.map((process, at) => {
      if (process.identity) return process;
      const { pid, usedBytes } = process;
      const listed =
        known?.pids.get(pid) ??
        this.onAnotherDevice(pid, isHidden) ??
        new ListedPid(pid, known !== undefined);
      if (!hasSamePids) pids.set(pid, listed);
      const before = previous[at];
      const isSteady = usedBytes !== undefined && before?.pid === pid && before.usedBytes === usedBytes;
      if (!isHidden) listed.check(this.sources, now, isSteady);
      if (listed.isHidden) this.warn(hidepidProblem(this.sources.procfs.path));
      return describe(process, listed, now, before);
    });
    const { time, deviceUsedBytes, partial, exhaustive } = list;
    const identified = {
      time,
      deviceUsedBytes,
      processes,
      partial: partial || scope !== 'all',
      containerOnly: scope === 'container' || undefined,
      exhaustive,
    };
    this.lists.set(key, { isHidden, pids, identified });
    return identified;
  }

  /** Forgets the lists of devices that are gone. */
  expire(isKept: (deviceKey: string) => boolean): void {
    for (const key of this.lists.keys()) if (!isKept(key)) this.lists.delete(key);
  }

  /** A process has one name, however many devices it uses. A foreign pid is never one of ours. */
  private onAnotherDevice(pid: number, isHidden: boolean): ListedPid | undefined {
    for (const list of this.lists.values()) {
      if (list.isHidden === isHidden && list.pids.has(pid)) return list.pids.get(pid);
    }
    return undefined;
  }
}

/** Entries that are as they were stay the same objects: garbage that lives for a second is the costliest kind. */
function describe(
  process: ProcessReading,
  listed: ListedPid | undefined,
  now: number,
  before?: ProcessReading,
): ProcessReading {
  if (!listed) return process;
  const { pid, usedBytes } = process;
  const identity = listed.identityAt(now);
  const { exited } = listed;
  const isUnnamed = listed.isUnnamed || undefined;
  const isSame =
    before?.identity === identity &&
    before.usedBytes === usedBytes &&
    before.exited === exited &&
    before.isUnnamed === isUnnamed;
  return isSame ? before : { pid, usedBytes, identity, exited, isUnnamed };
}
