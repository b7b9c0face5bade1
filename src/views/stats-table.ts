import type { RunningStats } from '../model/running-stats.ts';
import { formatBytes, printable } from '../model/format.ts';
import { Table, type Column } from './table.ts';

type StatsRow = { title: string; stats: RunningStats };

const signed = (bytes: number): string => (bytes > 0 ? '+' : '') + formatBytes(bytes);

const FIGURES = {
  start: (stats: RunningStats) => formatBytes(stats.firstBytes),
  peak: (stats: RunningStats) => formatBytes(stats.peakBytes),
  mean: (stats: RunningStats) => formatBytes(stats.meanBytes),
  end: (stats: RunningStats) => formatBytes(stats.lastBytes),
  change: (stats: RunningStats) => signed(stats.changeBytes),
  growth: (stats: RunningStats) => signed(stats.changeBytes),
};

/** The titles come last, so that a long or wide name moves no figure. */
export function statsTable(columns: (keyof typeof FIGURES)[], rows: StatsRow[]): string[] {
  const figures = columns.map((title): Column<StatsRow> => ({
    title,
    width: 11,
    align: 'right',
    cell: ({ stats }) => FIGURES[title](stats),
  }));
  const table = new Table(figures, rows, Infinity, '');
  const lines = rows.map((row) => `${table.line(row)}  ${printable(row.title)}`);
  return lines.length > 0 ? [table.heading(), ...lines] : [];
}
