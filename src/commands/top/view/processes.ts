// Every process on every device: sorted, filtered, with its trend and the leak mark.
import { deviceKey, deviceTitle } from '../../../model/device.ts';
import { printable } from '../../../model/format.ts';
import type { DeviceSnapshot, ProcessSnapshot } from '../../../model/snapshot.ts';
import { partsOf } from '../../../views/charts/profile.ts';
import { partsLegend } from '../../../views/charts/terminal-profile.ts';
import { widthOf, wrap } from '../../../views/text-layout.ts';
import { widest, type Column } from '../../../views/table.ts';
import { selectedIndex, type TabContent, type ViewContext, type Sort } from './state.ts';
import { clamp, fill, spread } from './layout.ts';
import { sparkline, trendChart, trendKey } from './trends.ts';
import { alertsOn, deviceLabel, growth, processNotes, size, sizeColumn, sourceNotes } from './labels.ts';
import { List } from './list.ts';

interface ProcessRow extends ProcessSnapshot {
  device: DeviceSnapshot;
  place: number;
  isLeaking: boolean;
}

const DETAIL_ROWS = 2;
const CHART_ROWS = { least: 6, most: 10 };
/** Smallest first, so the sizes are negated. What is unknown comes last. */
const SORT_VALUES: Record<Sort, (row: ProcessRow) => number | string> = {
  MEMORY: (row) => -(row.usedBytes ?? -1),
  PEAK: (row) => -(row.peakBytes ?? -1),
  GROWTH: (row) => -(row.measuredBytesPerSecond ?? row.growthBytesPerSecond ?? -Number.MAX_VALUE),
  GPU: (row) => row.place,
  PID: (row) => row.pid,
  NAME: (row) => row.name.toLowerCase(),
  OWNER: (row) => row.owner.name.toLowerCase(),
};

function allRows({ snapshot }: ViewContext, sort: Sort): ProcessRow[] {
  const rows = snapshot.devices.flatMap((device, place) => {
    const leaks = alertsOn(device, snapshot, 'leak');
    return device.processes.map((process) => ({
      ...process,
      device,
      place,
      // An alert is an owner's, and its other processes may be flat.
      isLeaking: leaks.some(
        ({ owner, evidence }) =>
          owner?.name === process.owner.name &&
          (evidence.pid === process.pid || !!process.growthBytesPerSecond),
      ),
    }));
  });
  const value = SORT_VALUES[sort];
  return rows.sort((a, b) => Number(value(a) > value(b)) - Number(value(a) < value(b)));
}

/** Every word must match. `gpu:4` is a device with its instances, and `leak` finds the marked ones too. */
function matches(row: ProcessRow, filter: string): boolean {
  const text = printable(
    `${row.pid} ${row.name} ${row.owner.name} ${row.isLeaking ? 'leak' : ''}`,
  ).toLowerCase();
  const places = [`gpu:${row.device.gpu}`, `gpu:${deviceLabel(row.device)}`];
  return filter
    .toLowerCase()
    .split(' ')
    .every((word) => text.includes(word) || places.includes(word));
}

function processTable(
  rows: ProcessRow[],
  { theme, trends, width }: ViewContext,
  sort: Sort,
  arrow: string,
): List<ProcessRow> {
  const text = (
    title: string,
    cell: (row: ProcessRow) => string,
    least: number,
    most = Infinity,
  ): Column<ProcessRow> => {
    const maxWidth = Math.min(most, widest(rows, cell, title.length + 1));
    return { title, width: Math.min(least, maxWidth), maxWidth, cell };
  };
  const alarming = (row: ProcessRow, label: string): string =>
    theme.paint(row.isLeaking ? 'red' : row.growthBytesPerSecond ? 'yellow' : 'dim', label);
  const trend = (row: ProcessRow, cells: number): string =>
    theme.paint(row.isLeaking ? 'red' : 'cyan', sparkline(trends.get(trendKey(row.device, row.pid)), cells));
  const rate = (row: ProcessRow): string => alarming(row, growth(row));
  const columns: Column<ProcessRow>[] = [
    { ...text('GPU', (row) => deviceLabel(row.device), 8), dropOrder: 1 },
    { ...text('PID', (row) => String(row.pid), 10), align: 'right' },
    text('NAME', (row) => printable(row.name), width < 60 ? 8 : 12, Math.floor(width / 7)),
    { ...text('OWNER', (row) => printable(row.owner.name), width < 90 ? 12 : 20), dropOrder: 3 },
    sizeColumn('MEMORY', (row) => row.usedBytes),
    { ...sizeColumn('PEAK', (row) => row.peakBytes), dropOrder: sort === 'PEAK' ? 2 : 5 },
    {
      title: width < 130 ? '10 MIN' : 'LAST 10 MIN',
      width: width < 130 ? 10 : 20,
      maxWidth: width < 130 ? 10 : 60,
      dropOrder: 4,
      isChart: true,
      cell: trend,
    },
    { ...text('GROWTH', rate, 26), align: 'right', dropOrder: 2 },
    { title: '', width: 4, cell: (row) => (row.isLeaking ? theme.paint('red', 'LEAK') : '') },
  ];
  const marked = columns.map((one) => (one.title === sort ? { ...one, title: one.title + arrow } : one));
  return new List(marked, rows, { theme, width });
}

/** For the room that is left under the devices. */
export function largestProcesses(context: ViewContext, room: number): string[] {
  const rows = room < 3 ? [] : allRows(context, 'MEMORY').slice(0, room - 1);
  if (rows.length === 0) return [];
  const table = processTable(rows, context, 'MEMORY', '▼');
  return [table.headingLine(), ...rows.map((row) => table.line(row))];
}

function describe({ name, pid, owner, device, peakBytes }: ProcessRow): string {
  return printable(`${name} (${pid}) of ${owner.name} on ${deviceTitle(device)}, peak ${size(peakBytes)}`);
}

export function processes(context: ViewContext): TabContent {
  const { state, theme, width, height } = context;
  const { sort, isReversed, filter } = state;
  const all = allRows(context, sort);
  const rows = all.filter((row) => matches(row, filter));
  if (isReversed) rows.reverse();
  const keys = rows.map((row) => trendKey(row.device, row.pid));
  const selected = selectedIndex(keys, state.selected.process);
  const row = rows[selected];
  const isFalling = ['MEMORY', 'PEAK', 'GROWTH'].includes(sort) !== isReversed;
  const table = processTable(all, context, sort, isFalling ? '▼' : '▲');

  const down = context.snapshot.devices.filter(({ up, notice }) => !up || notice).map(deviceLabel);
  const unread =
    down.length > 0
      ? [theme.paint('yellow', `May lack processes of GPU ${down.join(', ')}: see Overview.`)]
      : [];
  const notes = [...sourceNotes(context), ...processNotes(context), ...unread];
  const filtered = filter ? `filter "${printable(filter)}" keeps ${rows.length} of ${all.length}` : '';
  const count = theme.paint('dim', spread(filtered, row ? `${selected + 1} of ${rows.length}` : '', width));
  const details =
    height < 12
      ? []
      : fill(
          row ? wrap(describe(row), width) : [],
          all.some((one) => widthOf(describe(one)) > width) ? DETAIL_ROWS : 1,
        );
  // Every row gets the same room, so that the list keeps its height.
  const legends = all.map(({ client, usedBytes }) =>
    client ? partsLegend(partsOf(client, usedBytes), width, theme.hasOwnerColours) : [],
  );
  const legendRows = height < 12 ? 0 : Math.max(0, ...legends.map(({ length }) => length));
  details.push(...fill((row && legends[all.indexOf(row)]) ?? [], legendRows));
  const spare = Math.min(CHART_ROWS.most, height - 2 - rows.length - notes.length - details.length);
  const paint = (bars: string): string => theme.paint('cyan', bars);
  const chart =
    spare < CHART_ROWS.least ? [] : trendChart(context.trends.get(keys[selected] ?? ''), width, spare, paint);
  const foot = [...notes, count, ...details, ...chart].slice(0, clamp(height - 4, 0, Infinity));
  const room = height - 1 - foot.length;
  const lines = table.visibleLines(rows, selected, room);
  const empty = all.length > 0 ? 'No process matches. Esc clears the filter.' : 'No process is listed.';
  return {
    lines: [table.headingLine(), ...fill(row ? lines : [empty], room), ...foot],
    list: { name: 'process', keys, pageRows: room },
    device: row && deviceKey(row.device),
    process: row,
  };
}
