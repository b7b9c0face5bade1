// The analysis has one leak alert for an owner. This follows which of the owner's series it belongs to.
import { explains, type LeakCause } from '../analysis/leak/causes.ts';
import type { ReplayedAlert } from './result.ts';
import type { SeriesSummary } from './series-summary.ts';

/** A workload's verdict outlasts that of its process. After this long, something else is growing. */
const LINGERS_SECONDS = 15 * 60;

export type AlertText = Pick<ReplayedAlert, 'message' | 'evidence'>;

function raise(
  summary: SeriesSummary,
  alert: ReplayedAlert['alert'],
  time: number,
  words: AlertText,
): ReplayedAlert {
  const { message, evidence } = words;
  const fired = {
    alert,
    firedAfterSeconds: summary.since(time),
    resolvedAfterSeconds: undefined,
    message,
    evidence,
  };
  summary.alerts.push(fired);
  return fired;
}

/** One firing of an alert, and the series that it has been put down to. */
export class Blame {
  private readonly raised = new Map<SeriesSummary, { alert: ReplayedAlert; time: number }>();
  private growing = new Map<SeriesSummary, LeakCause>();
  private explainedAt: number;

  constructor(summary: SeriesSummary, alert: ReplayedAlert['alert'], time: number, words: AlertText) {
    this.raised.set(summary, { alert: raise(summary, alert, time, words), time });
    this.explainedAt = time;
  }

  /** `growing` has the processes that leak by themselves. */
  follow(
    time: number,
    cause: LeakCause,
    growing: Map<SeriesSummary, LeakCause>,
    workload: SeriesSummary | undefined,
    explain: (cause: LeakCause) => AlertText,
  ): void {
    for (const summary of this.growing.keys()) if (!growing.has(summary)) this.resolve(summary, time);
    const isExplained = explains([...growing.values()], cause.growth);
    if (isExplained) this.explainedAt = time;
    else if (workload && time - this.explainedAt > LINGERS_SECONDS)
      this.open(workload, time, () => explain(cause));

    for (const [summary, part] of growing) {
      // Processes that share no more than a name may be different jobs. A real owner has one alert at a time.
      const isOwnJob = summary.labels.owner === undefined;
      const isSole = part.process === cause.process;
      const since =
        workload && isExplained && (isOwnJob || isSole) ? this.takeOver(workload, part, time) : time;
      if (!isOwnJob && (!isSole || this.isOpen())) continue;
      const own = this.raised.get(summary);
      // It fired with the figures of all that grow.
      if (own?.time === time && growing.size > 1) {
        const { message, evidence } = explain(part);
        Object.assign(own.alert, { message, evidence });
      }
      this.open(summary, since, () => explain(part));
    }
    this.growing = growing;
  }

  end(time: number): void {
    for (const summary of this.raised.keys()) this.resolve(summary, time);
  }

  private isOpen(): boolean {
    return [...this.raised.values()].some(({ alert }) => alert.resolvedAfterSeconds === undefined);
  }

  /** A series that resumes within one firing has not fired again. */
  private open(summary: SeriesSummary, time: number, words: () => AlertText): void {
    const known = this.raised.get(summary);
    if (known) known.alert.resolvedAfterSeconds = undefined;
    else this.raised.set(summary, { alert: raise(summary, 'leak', time, words()), time });
  }

  /** Ends the workload's alert in favour of a process. Returns when the process's counts as fired. */
  private takeOver(workload: SeriesSummary, { growth }: LeakCause, time: number): number {
    const known = this.raised.get(workload);
    if (!known || known.alert.resolvedAfterSeconds !== undefined) return time;
    if (growth.since > known.time) {
      this.resolve(workload, time);
      return time;
    }
    // It was this very leak, seen first in the sum.
    workload.alerts.splice(workload.alerts.indexOf(known.alert), 1);
    this.raised.delete(workload);
    return known.time;
  }

  private resolve(summary: SeriesSummary, time: number): void {
    const alert = this.raised.get(summary)?.alert;
    if (alert) alert.resolvedAfterSeconds ??= summary.since(time);
  }
}
