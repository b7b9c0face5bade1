import type { Card } from '../backends/backend.ts';
import { deviceKey, type DeviceIdentity } from '../model/device.ts';
import { toProblem, type Problem } from '../model/problem.ts';
import type { DeviceReading } from '../model/reading.ts';
import { DeviceReader } from './device-reader.ts';
import { SuspendPolicy } from './runtime-suspend.ts';
import type { NamedCard } from './protocol.ts';

const REOPEN_EVERY_SECONDS = 10;

/** A MIG instance that is made again under the same id is a new device. */
const instanceKey = (identity: DeviceIdentity): string => `${deviceKey(identity)} ${identity.migUuid}`;

/** Keeps one card's devices open, and keeps its failures to itself. */
export class CardReader {
  readers: DeviceReader[] = [];
  problem: Problem | undefined;
  private openedAt = -Infinity;
  private readonly suspendPolicy = new SuspendPolicy();
  /** As of the last time that it was open. */
  private identities: DeviceIdentity[] = [];

  constructor(
    public card: Card,
    private readonly onNamed: (named: NamedCard) => void,
  ) {}

  /** Of its oldest process list. A GPU in MIG mode has none of its own. */
  get listedAt(): number {
    let oldest = Infinity;
    for (const { device, listedAt } of this.readers)
      if (!device.identity.migParent && listedAt < oldest) oldest = listedAt;
    return oldest;
  }

  /** Its one reader, if the addon alone can find its peaks. */
  gaugedReader(now: number): DeviceReader | undefined {
    const isAwake = !this.card.power || this.suspendPolicy.staysAwake(now);
    return isAwake && this.readers[0]?.device.gauge ? this.readers[0] : undefined;
  }

  /** Handles do not carry over to a card that the backend has made anew. */
  relist(card: Card): this {
    if (card !== this.card) this.openedAt = -Infinity;
    this.card = card;
    return this;
  }

  /** If so, no call may be made, and all that was read before is dropped. */
  isAsleep(now: number): boolean {
    if (!this.card.power || !this.suspendPolicy.shouldSkip(this.card.power, now)) return false;
    this.readers = [];
    this.openedAt = -Infinity;
    return true;
  }

  /** Runs `read` on the card. It is reopened once if that throws, since a reconfiguration does so too. */
  attempt<T>(now: number, read: () => T): T | undefined {
    for (const step of ['read', 'reopen', 'parent only']) {
      try {
        if (step === 'parent only') this.dropInstances();
        else if (step === 'reopen' || now - this.openedAt >= REOPEN_EVERY_SECONDS) this.open(now);
        return read();
      } catch (error) {
        const problem = toProblem(error);
        if (step === 'read' || (step === 'reopen' && problem.code === 'mig_instance_gone')) continue;
        this.problem = problem;
        break;
      }
    }
    return undefined;
  }

  /** Ends an interval. */
  takeReadings(now: number): DeviceReading[] {
    const readings = this.readers.map((reader) => reader.takeReading());
    if (this.card.power) this.suspendPolicy.observe(this.card.power, readings, now);
    return readings;
  }

  sleepingReadings(): DeviceReading[] {
    try {
      const known = this.identities.map((identity) => ({ identity }));
      const devices = known.length === 0 && this.card.power ? [this.card.power.describe()] : known;
      return devices.map((device) => ({ ...device, asleep: true }));
    } catch (error) {
      this.problem = toProblem(error);
      return [];
    }
  }

  /** For a card that failed: its last Xids show why. */
  takeXids(): DeviceReading[] {
    return this.readers.flatMap(({ device }) => {
      const xids = device.takeXids?.() ?? [];
      return xids.length > 0 ? { identity: device.identity, xids } : [];
    });
  }

  /** While instances go faster than they can be read, they wait for the next sample. */
  private dropInstances(): void {
    this.readers = this.readers.filter(({ device }) => device.identity.mig === undefined);
    this.openedAt = -Infinity;
  }

  private open(now: number): void {
    const known = new Map(this.readers.map((reader) => [instanceKey(reader.device.identity), reader]));
    const isFirst = this.identities.length === 0;
    const announce = (...identities: DeviceIdentity[]): void => {
      if (isFirst) this.onNamed({ card: this.card.id, identities });
    };
    this.readers = this.card.open(announce).map((device) => {
      const reader = known.get(instanceKey(device.identity)) ?? new DeviceReader(device);
      reader.device = device;
      return reader;
    });
    this.identities = this.readers.map(({ device }) => device.identity);
    announce(...this.identities);
    this.openedAt = now;
  }
}
