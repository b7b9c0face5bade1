import { formatDuration } from '../../model/format.ts';
import { rowDeviceKey, rowHolderKey, type Row } from '../../model/recording.ts';
import { RunningStats } from '../../model/running-stats.ts';
import { statsTable } from '../../views/stats-table.ts';
import { rowDeviceTitle } from './display.ts';

const LISTED_PROCESSES = 5;
const KEPT_PROCESSES = 2000;

interface SummaryRow {
  title: string;
  stats: RunningStats;
}

const largest = <Key>(entries: Map<Key, SummaryRow>, count: number): [Key, SummaryRow][] =>
  [...entries].sort(([, a], [, b]) => b.stats.peakBytes - a.stats.peakBytes).slice(0, count);

export class MonitorSummary {
  samples = 0;
  private readonly devices = new Map<string, SummaryRow & { processes: Map<string, SummaryRow> }>();

  add(rows: Row[]): void {
    this.samples++;
    for (const row of rows) {
      if (row.usedBytes !== undefined) this.entryOf(row).stats.add(row.usedBytes, row.peakBytes);
    }
  }

  lines(seconds: number): string[] {
    const rows = [...this.devices.values()]
      .flatMap((device) => [device, ...largest(device.processes, LISTED_PROCESSES).map(([, one]) => one)])
      .filter(({ stats }) => stats.samples > 0);
    return [
      `${this.samples} sample${this.samples === 1 ? '' : 's'} in ${formatDuration(seconds)}`,
      ...statsTable(['peak', 'mean', 'change'], rows),
    ];
  }

  private entryOf(row: Row): SummaryRow {
    const device = this.devices.get(rowDeviceKey(row)) ?? {
      title: rowDeviceTitle(row),
      stats: new RunningStats(),
      processes: new Map<string, SummaryRow>(),
    };
    this.devices.set(rowDeviceKey(row), device);
    if (row.pid === undefined) return device;
    if (device.processes.size > KEPT_PROCESSES)
      device.processes = new Map(largest(device.processes, KEPT_PROCESSES / 2));
    const stats = device.processes.get(rowHolderKey(row))?.stats ?? new RunningStats();
    const entry = { title: `  ${row.name}, pid ${row.pid} (${row.owner})`, stats };
    device.processes.set(rowHolderKey(row), entry);
    return entry;
  }
}
