// From probes to the snapshot: readings, owners, analysis. Every command that samples uses this.
import { EventEmitter } from 'node:events';
import { Analysis } from '../analysis/analysis.ts';
import { occupancy } from '../analysis/holders/occupancy.ts';
import { sceneOf, type Scene, type Victim } from '../analysis/oom/scene.ts';
import { restoreAnalysis, saveAnalysis } from '../analysis/saving.ts';
import { timelines } from '../analysis/timelines.ts';
import type { BackendOptions } from '../backends/backend.ts';
import { descriptorsOf } from '../backends/index.ts';
import { detectBackends } from '../backends/selection.ts';
import type { DeviceEvent, Worded } from '../model/alert.ts';
import { deviceKey, type BackendName, type DeviceRef } from '../model/device.ts';
import type { Incident, IncidentKind, Occupancy } from '../model/incident.ts';
import type { Log } from '../model/log.ts';
import { ProblemError } from '../model/problem.ts';
import type { DeviceReading, ProcessList, SampleTime } from '../model/reading.ts';
import type { SavedItem } from '../model/saved-state.ts';
import type { Setup, SnapshotWithSetup } from '../model/setup.ts';
import type { BackendHealth, Snapshot } from '../model/snapshot.ts';
import type { DeviceTimeline, TimelineQuery } from '../model/timeline.ts';
import { OwnerResolver } from '../owners/resolver.ts';
import { Supervisor } from '../probe/supervisor.ts';
import type { Settings } from '../settings/table.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { wordEvent } from '../views/messages.ts';
import type { ClientListener, ClientSocket } from './clients/client-socket.ts';
import { EventLog } from './event-log.ts';
import { captureIncident, incidentKind, type Trigger } from './incident-capture.ts';
import { logEvent } from './log-event.ts';
import { NamingQueue } from './naming-queue.ts';
import { analysisOptions, backendOptions, ownerOptions } from './options.ts';
import { cachedSetup } from './setup/cached-setup.ts';
import { makeSnapshot } from './snapshot.ts';

/** With no sample to replace it, a snapshot is made again this often, so that old readings drop out. */
export const SNAPSHOT_LIFE_SECONDS = 1.1;
const EXPIRE_EVERY_MS = 60_000;

/** All are emitted once the snapshot has the sample, and not for the demo's past. */
interface PipelineEvents {
  event: [event: Worded<DeviceEvent>];
  /** Follows an event that deserves a bundle. */
  incident: [kind: IncidentKind, event: Worded<DeviceEvent>];
  sample: [time: number, readings: DeviceReading[]];
}

interface Snapshots {
  madeAt: number;
  whole?: SnapshotWithSetup;
  brief?: Snapshot;
}

export class Pipeline extends EventEmitter<PipelineEvents> {
  /** The counts of an OTLP exporter, for the snapshot to show. */
  otlpExports: Snapshot['exporter']['otlpExports'];
  /** Likewise, the bundles of an incident recorder. */
  incidents: Snapshot['exporter']['incidents'];
  readonly backends: BackendName[];
  private readonly analysis: Analysis;
  private readonly supervisors: Supervisor[];
  readonly owners: OwnerResolver;
  private readonly naming: NamingQueue;
  private hasAnalysed = false;
  private readonly startTime = Date.now() / 1000;
  private readonly options: BackendOptions;
  private clients: ClientSocket | undefined;
  private cached: Snapshots | undefined;
  private readonly setup: (now: number) => Setup;
  private expiry: NodeJS.Timeout | undefined;
  private paused = false;
  private readonly eventLog = new EventLog();
  private readonly pendingEvents: Worded<DeviceEvent>[] = [];

  constructor(
    private readonly settings: Settings,
    private readonly log: Log,
    /** The share of the time that process lists may take, where it is not the daemon's. */
    listShare?: number,
  ) {
    super();
    const options = (this.options = backendOptions(settings, this.startTime));
    this.backends = settings.backend === 'auto' ? detectBackends(options) : settings.backend;
    if (process.platform !== 'linux' && !this.isDemo) {
      throw new ProblemError(
        `reading memory needs Linux or WSL, and this is ${process.platform}`,
        'Try --backend demo',
      );
    }
    this.analysis = new Analysis(analysisOptions(settings), (facts) => {
      const event = wordEvent(facts);
      this.eventLog.add(event);
      this.pendingEvents.push(event);
    });
    this.usePolicies(settings.policies);
    this.owners = new OwnerResolver(ownerOptions(settings), descriptorsOf(this.backends), log);
    this.naming = new NamingQueue(this.owners.sources.commandLines);
    this.supervisors = this.backends.map(
      (backend) =>
        new Supervisor({
          task: {
            backend,
            options: { ...options, processesHidden: this.owners.scope(backend) !== 'all' },
            listShare,
            intervalSeconds: settings.interval,
            peakIntervalSeconds: settings['peak.interval'],
          },
          timeoutSeconds: settings['probe.timeout'],
          log,
          onReadings: (when, readings, onShown) => this.onReadings(when, readings, onShown),
          onXids: (time, readings) => this.analysis.countXids(time, readings),
          onChange: () => (this.cached = undefined),
        }),
    );
    this.setup = cachedSetup(settings, this.backends, options, this.owners, this.supervisors);
  }

  get isDemo(): boolean {
    return this.backends.includes('demo');
  }

  /** A first sample was tried. */
  get isReady(): boolean {
    this.hasAnalysed ||= this.supervisors.every(({ tried }) => tried) && this.naming.isEmpty;
    return this.paused || this.hasAnalysed;
  }

  start(): void {
    this.paused = false;
    this.cached = undefined;
    for (const supervisor of this.supervisors) supervisor.start();
    this.expiry ??= setInterval(() => this.expire(), EXPIRE_EVERY_MS).unref();
  }

  /** They hold from the next sample. */
  usePolicies(policies: Settings['policies']): void {
    this.analysis.options.policies = policies;
  }

  /** Lets go of every driver. History is kept for the next `start`. */
  async pause(): Promise<void> {
    await Promise.all(this.supervisors.map((supervisor) => supervisor.stop()));
    await this.naming.emptied;
    await this.owners.drain();
    this.paused = true;
    this.cached = undefined;
  }

  /** Opens the Python clients' socket. Their OOMs become events, unless a listener takes them. */
  async listen(path: string, listener?: ClientListener): Promise<void> {
    const { ClientSocket } = await import('./clients/client-socket.ts');
    const onOom: ClientListener['onOom'] = (oom, { device, ...sender }) => {
      if (device) this.analysis.deviceOf(device).confirmOom(Date.now() / 1000, sender, oom);
      this.emitEvents();
    };
    const node = {
      reveal: this.settings['client.reveal'],
      sources: this.owners.sources,
      options: this.options,
      latest: () => this.latestReadings(),
      whenNamed: (deliver: () => void) => this.naming.add({ deliver }),
    };
    this.clients = await new ClientSocket(path, node, listener ?? { onOom }, this.log).open();
  }

  /** For the end. Clients that are still connected get `graceMs` for their last reports. */
  async close(graceMs = 0): Promise<void> {
    await this.clients?.close(graceMs);
    await this.pause();
  }

  /** The same object until something changes, so that outputs can cache by it. */
  snapshot(): SnapshotWithSetup {
    const cached = this.cache();
    return (cached.whole ??= { ...this.makeSnapshot(false), setup: this.setup(cached.madeAt) });
  }

  /** Likewise, without the setup and the rates of a warm-up. No metric shows them, and they add 2 ms to a scrape. */
  briefSnapshot(): Snapshot {
    return (this.cache().brief ??= this.makeSnapshot(true));
  }

  /** For a look at intervals: a snapshot each second would triple the daemon's CPU. */
  health(): BackendHealth[] {
    return this.supervisors.map((supervisor) => supervisor.health());
  }

  history(query: TimelineQuery, isWanted?: (device: DeviceRef) => boolean): DeviceTimeline[] {
    return timelines(this.analysis, query, isWanted);
  }

  events(since = 0): Worded<DeviceEvent>[] {
    return this.eventLog.all().filter(({ time }) => time > since);
  }

  /** Of each device, however old. */
  latestReadings(): { time: number; reading: DeviceReading }[] {
    return [...this.analysis.devices.values()].map(({ time, reading }) => ({ time, reading }));
  }

  occupancy(device: DeviceRef, list?: ProcessList): Occupancy | undefined {
    const known = this.analysis.devices.get(deviceKey(device));
    return known && occupancy(known, list);
  }

  oomScene(device: DeviceRef, list: ProcessList | undefined, victim: Victim): Scene | undefined {
    const known = this.analysis.devices.get(deviceKey(device));
    return known && sceneOf(known, list, victim);
  }

  captureIncident(kind: IncidentKind, trigger: Trigger): Incident {
    return captureIncident(this.analysis, this.snapshot(), this.events(), kind, trigger);
  }

  /** Before the last save and the last export, so that the next daemon counts on from what was last shown. */
  closeAccounts(): void {
    for (const { accounts } of this.analysis.devices.values()) accounts.close();
  }

  *save(): Iterable<SavedItem> {
    yield* saveAnalysis(this.analysis);
    for (const event of this.events()) yield { event };
  }

  /** Before `start`. If it throws, nothing is kept. */
  async restore(items: AsyncIterable<SavedItem>): Promise<void> {
    try {
      for (const event of await restoreAnalysis(this.analysis, items)) this.eventLog.add(event);
      this.analysis.expire(Date.now() / 1000, () => false);
    } catch (error) {
      this.analysis.devices.clear();
      throw error;
    }
  }

  private cache(): Snapshots {
    const now = monotonicSeconds();
    if (!this.cached || now - this.cached.madeAt > SNAPSHOT_LIFE_SECONDS) this.cached = { madeAt: now };
    return this.cached;
  }

  private makeSnapshot(isBrief: boolean): Snapshot {
    const { startTime, incidents } = this;
    const [scope, otlpExports] = [this.owners.scope(), this.otlpExports && { ...this.otlpExports }];
    return makeSnapshot(this.settings, this.analysis, this.supervisors, isBrief, {
      demo: this.isDemo,
      paused: this.paused,
      processesHidden: scope !== 'all',
      containerOnly: scope === 'container' || undefined,
      exporter: { startTime, otlpExports, incidents, ...this.clients?.status() },
    });
  }

  private onReadings(
    when: SampleTime & { past?: boolean },
    readings: DeviceReading[],
    onShown: () => void,
  ): void {
    const lists = readings.map(({ processList }) => processList);
    const name = (): void => {
      const now = monotonicSeconds();
      readings.forEach((reading, at) => {
        const list = lists[at];
        if (list) reading.processList = this.owners.identify(reading.identity, list, now);
      });
    };
    const deliver = (): void => {
      onShown();
      this.analyse(when, readings);
    };
    this.naming.add({ name, deliver });
  }

  private analyse(when: SampleTime & { past?: boolean }, readings: DeviceReading[]): void {
    this.clients?.attach(readings);
    for (const reading of readings) this.analysis.observe(when, reading);
    this.emitEvents(when.past);
    if (!when.past) this.emit('sample', when.time, readings);
  }

  /** The demo's past is in its history, and would only flood the log. */
  private emitEvents(isPast = false): void {
    this.cached = undefined;
    for (const event of this.pendingEvents.splice(0)) {
      if (isPast) continue;
      logEvent(this.log, event);
      this.emit('event', event);
      const device = this.analysis.devices.get(deviceKey(event.device));
      const kind = device && incidentKind(event, device);
      if (kind) this.emit('incident', kind, event);
    }
  }

  private expire(): void {
    const statuses = this.supervisors.flatMap((supervisor) => supervisor.devices());
    const read = new Set(statuses.flatMap(({ identity, problem }) => (problem ? [] : deviceKey(identity))));
    this.analysis.expire(Date.now() / 1000, (key) => read.has(key));
    this.emitEvents();
    this.owners.expire((key) => this.analysis.devices.has(key));
  }
}
