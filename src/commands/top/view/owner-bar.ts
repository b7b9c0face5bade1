// A device's memory as a bar, one stretch for each owner, and the legend to it.
import { formatBytes, printable } from '../../../model/format.ts';
import { OTHER_CONTAINERS } from '../../../model/owner.ts';
import { capacityOf } from '../../../model/reading.ts';
import type { DeviceSnapshot } from '../../../model/snapshot.ts';
import { ownerColours } from '../../../views/charts/palette.ts';
import { colourRun } from '../../../views/charts/terminal-profile.ts';
import { lengthsOf } from '../../../views/charts/profile.ts';
import { cut, widthOf } from '../../../views/text-layout.ts';
import type { ViewContext } from './state.ts';

const NAMED_OWNERS = 6;
/** Memory without an owner is worth a legend entry from this share of the device. */
const NOTABLE_SHARE = 0.01;
const MIN_NAME_WIDTH = 12;
/** None is the fill of the others, or of what is unattributed. */
const PLAIN_FILLS = '█▓#%@=';

interface BarSegment {
  name: string;
  bytes: number;
  draw(cells: number, glyph?: string): string;
}

function parts(device: DeviceSnapshot, { theme }: ViewContext): BarSegment[] {
  const sized = device.workloads.filter(({ usedBytes }) => usedBytes);
  const colours = ownerColours(sized.slice(0, NAMED_OWNERS).map(({ owner }) => owner.name));
  const named = colours.map((colour, rank) => ({
    name: printable(sized[rank]?.owner.name ?? ''),
    bytes: sized[rank]?.usedBytes ?? 0,
    // A block short of the full height keeps the bars of neighbouring rows apart.
    draw: (cells: number, shape = '▇') =>
      colourRun({ ...colour, glyph: PLAIN_FILLS.charAt(rank) }, cells, theme.hasOwnerColours, shape),
  }));
  const rest = sized.slice(NAMED_OWNERS);
  const others = {
    name: `${rest.length + (device.omittedWorkloads ?? 0)} others`,
    bytes: rest.reduce((sum, { usedBytes = 0 }) => sum + usedBytes, 0),
    draw: (cells: number) => '▒'.repeat(cells),
  };
  const owned = [...named, others].reduce((sum, { bytes }) => sum + bytes, 0);
  const unowned = device.unattributedBytes ?? (device.usedBytes ?? 0) - owned;
  const isNotable = unowned >= NOTABLE_SHARE * (capacityOf(device) ?? 0);
  const draw = (cells: number): string => '░'.repeat(cells);
  const name = device.otherContainersBytes ? OTHER_CONTAINERS.name : 'unattributed';
  const unattributed = { name, bytes: isNotable ? unowned : 0, draw };
  return [...named, others, unattributed].filter(({ bytes }) => bytes > 0);
}

/** Its length is the device's own figure. The owners, whose list may be older, only share that out. */
export function ownerBar(device: DeviceSnapshot, context: ViewContext, width: number): string {
  const whole = capacityOf(device);
  if (device.usedBytes === undefined || !whole) return '';
  const filled = Math.min(width, Math.round((width * device.usedBytes) / whole));
  const shares = parts(device, context);
  const lengths = lengthsOf(shares, filled);
  const bar = shares.map((part, at) => part.draw(lengths[at] ?? 0)).join('');
  const { warningPercent, criticalPercent } = context.snapshot.thresholds;
  const ticks = [warningPercent, criticalPercent].map((percent) => Math.ceil((width * percent) / 100) - 1);
  const free = Array.from({ length: width - filled }, (_, cell) =>
    ticks.includes(filled + cell) ? '╎' : '·',
  );
  return (shares.length > 0 ? bar : '░'.repeat(filled)) + context.theme.paint('dim', free.join(''));
}

export function ownerLegend(device: DeviceSnapshot, context: ViewContext, width: number): string {
  const shares = parts(device, context);
  const entries = (count: number, nameWidth: number): string =>
    shares
      .slice(0, count)
      .map(
        (part) =>
          `${part.draw(1, '■')} ${cut(part.name, nameWidth)} ${context.theme.paint('dim', formatBytes(part.bytes))}`,
      )
      .concat(count < shares.length ? context.theme.paint('dim', 'and more') : [])
      .join('  ');
  for (let count = shares.length; count > 0; count--)
    for (const nameWidth of [64, 32, 24, 18, MIN_NAME_WIDTH]) {
      const legend = entries(count, nameWidth);
      if (widthOf(legend) <= width) return legend;
    }
  return entries(1, MIN_NAME_WIDTH);
}
