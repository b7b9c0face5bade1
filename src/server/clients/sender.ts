// What is kept about one process. It outlasts a connection, so that connecting again resets no limit.
import type { ClientReport } from '../../model/client.ts';
import { LIMITS } from '../../model/client-schema.ts';
import { RateLimiter } from './rate-limiter.ts';
import type { ReportMessage } from './messages.ts';
import type { Peer } from './peer.ts';

const NAME_KEPT_MS = 3600_000;
const MAX_SITES = 16;
const MAX_ROLES = 8;
/** One failure may be reported as it passes through each scope, and a retry loop may fail without end. */
const OOMS = { perSecond: 1 / 10, burst: 1 };

/** Each name is a series, so a name holds its place for an hour after its last use. */
export class NameLimiter {
  private readonly usedAt = new Map<string, number>();

  constructor(private readonly count: number) {}

  admit<T extends { name: string }>(items: T[], now: number): T[] {
    const { usedAt, count } = this;
    if (usedAt.size >= count)
      for (const [name, at] of usedAt) if (now - at > NAME_KEPT_MS) usedAt.delete(name);
    return items.filter(({ name }) => (usedAt.has(name) || usedAt.size < count) && usedAt.set(name, now));
  }
}

export class Sender {
  readonly ooms = new RateLimiter(OOMS);
  lastCleanup: ClientReport['lastCleanup'];
  private readonly models = new NameLimiter(LIMITS.models);
  private readonly scopes = new NameLimiter(LIMITS.scopes);
  private readonly sites = new NameLimiter(MAX_SITES);
  private readonly roles = new NameLimiter(MAX_ROLES);

  constructor(readonly peer: Peer) {}

  /** Leaves out the names that have no place, and says whether there were any. */
  trim(report: ReportMessage, now: number): boolean {
    const admits = (limiter: NameLimiter, labels: unknown[]): boolean =>
      limiter.admit([{ name: JSON.stringify(labels) }], now).length > 0;
    let isCut = !admits(this.roles, [report.rank, report.role]);
    if (isCut) report.rank = report.role = undefined;
    for (const { figures } of report.devices) {
      // A leak that has no place is still one, and only loses its names.
      figures.leaks &&= figures.leaks.map((leak) => {
        const { file, line, holder, cure, bytesPerStep, bytesPerSecond } = leak;
        if (admits(this.sites, [file, line, leak.function, holder, cure])) return leak;
        isCut = true;
        return { bytesPerStep, bytesPerSecond };
      });
      const before = figures.models.length + figures.scopes.length;
      figures.models = this.models.admit(figures.models, now);
      figures.scopes = this.scopes.admit(figures.scopes, now);
      isCut ||= figures.models.length + figures.scopes.length < before;
    }
    return isCut;
  }
}
