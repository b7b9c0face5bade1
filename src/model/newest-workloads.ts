import type { DeviceSnapshot, PastWorkload } from './snapshot.ts';

/** One for each owner's name, whatever its devices: one that runs, or else the last to end. */
export function newestWorkloads(devices: DeviceSnapshot[]): Map<string, PastWorkload> {
  const newest = new Map<string, PastWorkload>();
  const endOf = ({ endTime = Number.MAX_VALUE }: PastWorkload): number => endTime;
  for (const { pastWorkloads = [] } of devices) {
    for (const totals of pastWorkloads) {
      const known = newest.get(totals.owner.name);
      if (!known || endOf(totals) > endOf(known)) newest.set(totals.owner.name, totals);
    }
  }
  for (const { workloads } of devices) for (const totals of workloads) newest.set(totals.owner.name, totals);
  return newest;
}
