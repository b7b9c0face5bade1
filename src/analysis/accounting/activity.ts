// How busy each workload keeps a device, and the one definition of idle.
import {
  PROCESS_UTILIZATION_EVERY_SECONDS,
  type DeviceReading,
  type ProcessList,
  type ProcessUtilization,
} from '../../model/reading.ts';

/** A workload is idle while its average utilisation over this time is under this ratio. */
const IDLE = { seconds: 5 * 60, ratio: 0.01 };
/** The driver charges its clients' work to this process. */
const MPS_SERVER = 'nvidia-cuda-mps';

/** By the owner's name. */
export type Utilizations = (owner: string) => number | undefined;

function byOwner(busy: ProcessUtilization[], { processes }: ProcessList): Map<string, number> {
  const ratios = new Map(busy.map(({ pid, ratio }) => [pid, ratio]));
  const sums = new Map<string, number>();
  for (const { pid, identity } of processes) {
    const ratio = ratios.get(pid);
    if (ratio !== undefined && identity)
      sums.set(identity.owner.name, (sums.get(identity.owner.name) ?? 0) + ratio);
  }
  return sums;
}

/** One device, period by period. */
export class DeviceActivity {
  private dueAt = -Infinity;
  private ratioSum = 0;
  private samples = 0;
  private answer: { time: number; busy: ProcessUtilization[] } | undefined;

  /** Answers only at the end of a period. */
  add(now: number, { sensors, processUtilization, processList }: DeviceReading): Utilizations | undefined {
    if (processUtilization) this.answer = { time: now, busy: processUtilization };
    if (sensors?.utilizationRatio !== undefined) {
      this.ratioSum += sensors.utilizationRatio;
      this.samples++;
    }
    if (now < this.dueAt || !processList?.processes.length) return undefined;
    const wholeRatio = this.samples > 0 ? this.ratioSum / this.samples : undefined;
    this.ratioSum = this.samples = 0;
    this.dueAt = now + PROCESS_UTILIZATION_EVERY_SECONDS;
    return this.split(now, wholeRatio, processList);
  }

  private split(now: number, wholeRatio: number | undefined, list: ProcessList): Utilizations {
    const { answer } = this;
    const { processes, partial } = list;
    const isFresh = answer && now - answer.time < 2 * PROCESS_UTILIZATION_EVERY_SECONDS;
    const hasMps = processes.some(({ identity }) => identity?.name.startsWith(MPS_SERVER));
    const sums = byOwner(isFresh && !hasMps ? answer.busy : [], list);
    const isAlone = !partial && new Set(processes.map(({ identity }) => identity?.owner.name)).size === 1;
    // The device's own figure misses no moment, but it leaves out video.
    if (isAlone && wholeRatio !== undefined) return (owner) => Math.max(wholeRatio, sums.get(owner) ?? 0);
    if (sums.size > 0) return (owner) => sums.get(owner) ?? 0;
    // Work that is charged to nobody may be anybody's.
    return () => (wholeRatio !== undefined && wholeRatio < IDLE.ratio ? wholeRatio : undefined);
  }
}

/** One workload's average. */
export class Activity {
  ratio: number | undefined;
  /** Unknown until it has been watched for the whole time. */
  isIdle: boolean | undefined;
  private periods: { time: number; ratio: number }[] = [];
  private knownSince = 0;

  add(time: number, ratio: number | undefined): void {
    this.ratio = this.isIdle = undefined;
    if (ratio === undefined) return;
    const periods = (this.periods = this.periods.filter((period) => time - period.time < IDLE.seconds));
    if (periods.push({ time, ratio }) === 1) this.knownSince = time;
    this.ratio = Math.min(1, periods.reduce((sum, period) => sum + period.ratio, 0) / periods.length);
    // Rounded, because ten periods at 1% add up to a little under 10%.
    if (time - this.knownSince >= IDLE.seconds) this.isIdle = Number(this.ratio.toFixed(6)) < IDLE.ratio;
  }
}
