// Held memory by the line that allocated it, in one snapshot and across several.
import type { Evidence } from '../../model/evidence.ts';
import type { Allocations, Site } from './result.ts';
import { lineOf, type MemoryBlock, type Line } from './snapshot-file.ts';

/** Two snapshots may differ only by where in a step they were taken. */
const LEAST_SNAPSHOTS = 3;
/** A line that gained less of all that is held explains no OOM. */
const MATERIAL_SHARE = 0.02;

export const siteName = ({ file, line }: Line): string => `${file}:${line}`;
const siteKey = (site: Line): string => `${siteName(site)} ${site.function}`;

export function allocationsOf(held: MemoryBlock[]): Allocations {
  const sites = new Map<string, Site>();
  let stacklessBytes = 0;
  for (const block of held) {
    const line = lineOf(block);
    if (line)
      sites.set(siteKey(line), { ...line, bytes: block.size + (sites.get(siteKey(line))?.bytes ?? 0) });
    else stacklessBytes += block.size;
  }
  return { sites: [...sites.values()].sort((a, b) => b.bytes - a.bytes), stacklessBytes };
}

export const heldBy = ({ sites }: Allocations, line: Line): number =>
  sites.find((site) => siteKey(site) === siteKey(line))?.bytes ?? 0;

/** The last one's sites and those that have gone since the first, by their growth. */
export function compareAllocations(first: Allocations, last: Allocations): Allocations {
  const before = new Map(first.sites.map((site) => [siteKey(site), site.bytes]));
  const kept = new Set(last.sites.map(siteKey));
  const gone = first.sites.filter((site) => !kept.has(siteKey(site))).map((site) => ({ ...site, bytes: 0 }));
  const sites = [...last.sites, ...gone].map((site) => ({
    ...site,
    growthBytes: site.bytes - (before.get(siteKey(site)) ?? 0),
  }));
  return {
    ...last,
    sites: sites.sort((a, b) => b.growthBytes - a.growthBytes),
    stacklessGrowthBytes: last.stacklessBytes - first.stacklessBytes,
  };
}

/** The line that held more in each snapshot than in the one before. `compared` is of the first and the last. */
export function riseAcross(snapshots: Allocations[], compared: Allocations): Evidence | undefined {
  const heldBytes = compared.sites.reduce((sum, { bytes }) => sum + bytes, compared.stacklessBytes);
  const rises = (site: Site): boolean =>
    snapshots.map((one) => heldBy(one, site)).every((bytes, at, all) => bytes > (all[at - 1] ?? -1));
  const site = compared.sites.find(
    (one) => (one.growthBytes ?? 0) >= MATERIAL_SHARE * heldBytes && rises(one),
  );
  return site && snapshots.length >= LEAST_SNAPSHOTS
    ? { trend: 'rising', grewBytes: site.growthBytes, site: siteName(site) }
    : undefined;
}
