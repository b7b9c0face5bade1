// A pid for as long as some device lists it: which process has it now, if any.
import { UNKNOWN_OWNER, type ProcessIdentity } from '../model/owner.ts';
import { KnownProcess, type Sources } from './known-process.ts';

/** A driver takes a moment to forget a process, and a list is a moment old when it gets here. */
const EXIT_GRACE_SECONDS = 3;
/** Turning into a zombie does not change a process's fingerprint. Its memory is an orphan only after minutes. */
const STAT_EVERY_SECONDS = 60;
/** A pid whose bytes are unchanged is checked no more often than a device at rest lists it. */
const STEADY_FOR_SECONDS = 4.5;
/** How long a new process may wait for its command line, or for its pod's name. */
const NAMING_SECONDS = 5;

export class ListedPid {
  /** It has been gone for longer than an ordinary exit explains. */
  exited = false;
  /** It runs, but procfs does not show it to us. */
  isHidden = false;
  private process: KnownProcess | undefined;
  private nameless: ProcessIdentity | undefined;
  private fingerprint: number | undefined;
  private checkedAt = -Infinity;
  private nextStatAt = -Infinity;
  private goneSince: number | undefined;

  /** `isNew`: it came while we watched. One that was there before is not held back, or it would seem to start. */
  constructor(
    readonly pid: number,
    private readonly isNew: boolean,
  ) {}

  get isUnnamed(): boolean {
    return this.process?.isUnnamed ?? false;
  }

  /** With no start time to go by, each unbroken stay in the lists counts as one process. */
  identityAt(now: number): ProcessIdentity {
    this.process?.review(now);
    return (
      this.process?.identity ??
      (this.nameless ??= { instance: `listed/${Date.now()}`, name: 'unknown', owner: UNKNOWN_OWNER })
    );
  }

  /** For every new list, because the pid may have changed hands since the last. */
  check(sources: Sources, now: number, isSteady: boolean): void {
    const trustedSeconds = isSteady && this.goneSince === undefined ? STEADY_FOR_SECONDS : 0;
    if (now - this.checkedAt <= trustedSeconds) return;
    this.checkedAt = now;
    const fingerprint = sources.procfs.fingerprint(this.pid);
    if (fingerprint !== undefined && fingerprint === this.fingerprint && now < this.nextStatAt) return;
    this.fingerprint = fingerprint;

    const stat = sources.procfs.stat(this.pid);
    this.isHidden = stat === 'hidden';
    if (stat === 'gone' || (stat !== 'hidden' && stat.isZombie)) {
      this.goneSince ??= now;
      this.nextStatAt = now;
      this.exited = now - this.goneSince >= EXIT_GRACE_SECONDS;
      if (this.exited) this.process = undefined;
      return;
    }
    this.goneSince = undefined;
    this.exited = false;
    // Spread out, so that thousands do not fall due together.
    this.nextStatAt = now + STAT_EVERY_SECONDS * (0.5 + Math.random());
    if (stat === 'hidden') this.process = undefined;
    else if (stat.instance !== this.process?.instance) {
      this.process = new KnownProcess(this.pid, stat, sources, now, this.isNew ? now + NAMING_SECONDS : now);
    }
  }
}
