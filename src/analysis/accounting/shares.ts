// Each owner's share of a device.
import { isShare } from '../../model/client.ts';
import { isUnenforced, POLICY_SOURCE } from '../../model/policy.ts';
import type { ClientProcess } from '../holders/allocators.ts';
import type { Holder, Holders } from '../holders/holders.ts';
import type { LeakCause } from '../leak/causes.ts';
import type { OwnerTerms } from './policies.ts';

export interface Share {
  workload: Holder;
  bytes: number;
  source: string;
}

/** MPS gives its limit to each process, and the others give theirs to the whole container. */
const PER_PROCESS = 'mps';

/** By the owner's name. Of a client's and a policy's, the smaller. */
export function sharesOf(
  { workloads, processes }: Holders,
  clients: ClientProcess[],
  terms: OwnerTerms,
): Map<string, Share> {
  const shares = new Map<string, Share>();
  for (const { owner, allocator } of clients) {
    const report = allocator.lastReport;
    if (!report?.limitBytes || !isShare(report)) continue;
    const { limitBytes, limitSource: source = '' } = report;
    const isOwn = (one: Holder): boolean => one.owner.name === owner.name;
    const workload = workloads.live.find(isOwn);
    const bytes = limitBytes * (source === PER_PROCESS ? processes.live.filter(isOwn).length : 1);
    if (workload && bytes > (shares.get(owner.name)?.bytes ?? 0))
      shares.set(owner.name, { workload, bytes, source });
  }
  workloads.live.forEach((workload) => {
    const bytes = terms.of(workload.owner).limitBytes;
    if (bytes && bytes <= (shares.get(workload.key)?.bytes ?? Infinity))
      shares.set(workload.key, { workload, bytes, source: POLICY_SOURCE });
  });
  return shares;
}

/** What is left of a share that all of the owner's processes draw on. One that has been exceeded stops nothing. */
export function withShare(cause: LeakCause, shares: Map<string, Share>, clients: ClientProcess[]): LeakCause {
  const share = cause.owner && shares.get(cause.owner.name);
  if (!share || share.source === PER_PROCESS) return cause;
  const { workload, bytes, source } = share;
  const { usedBytes = 0, series } = workload;
  const members = clients.filter(({ owner }) => owner.name === workload.key);
  // A process that is alone has its client's own, closer figure.
  const isKnown = source !== POLICY_SOURCE && members.some(({ holder }) => holder?.usedBytes === usedBytes);
  const isExceeded = source === POLICY_SOURCE ? usedBytes > bytes : isUnenforced(bytes, usedBytes);
  if (isKnown || isExceeded) return cause;
  const cacheBytes = cause.isInside ? (cause.cacheBytes ?? 0) : 0;
  return { ...cause, share: { bytes, roomBytes: Math.max(0, bytes - series.peakBytes) + cacheBytes } };
}
