// What `analyze` says about one log.
import type { DeviceEvent } from '../../model/alert.ts';
import { diagnosedLines } from '../../diagnosis/text.ts';
import { ALERTS, isGrowth } from '../../model/alert-table.ts';
import {
  counted,
  formatBytes,
  formatDuration,
  formatRate,
  formatTime,
  printable,
} from '../../model/format.ts';
import type { LogAnalysis, ReplayedAlert, SeriesResult } from '../../replay/result.ts';
import { warmUpWords } from '../../views/growth.ts';
import { figureColumn, tableLines, textColumn } from '../../views/table.ts';
import type { Paint } from '../../views/terminal.ts';
import { riskLines, seriesTitle, verdictLines } from './verdict.ts';

/** Series with a finding are always listed. */
const MAX_LISTED = 40;
const MAX_RECORDED_EVENTS = 10;

function whatWasRead({ format, rows, series, skippedRows, clock }: LogAnalysis, start: number): string {
  const end = series.reduce((last, one) => Math.max(last, one.firstTime + one.durationSeconds), start);
  const date = clock === 'elapsed' || rows === 0 ? '' : formatTime(start).replace('T', ' ').replace('Z', '');
  return (
    `${format}, ${counted(rows, 'row')}${skippedRows > 0 ? ` (${skippedRows} skipped)` : ''}, ` +
    `${counted(series.length, 'series', 'series')} over ${formatDuration(rows > 0 ? end - start : 0)}` +
    `${date && ` from ${date}${clock === 'utc' ? ' UTC' : ''}`}`
  );
}

function recordedLines({ incident }: LogAnalysis, paint: Paint): string[] {
  if (!incident) return [];
  const { kind, hostname, time, message, events, findings = [] } = incident;
  const isTrigger = ({ event, alert, certainty }: DeviceEvent): boolean =>
    certainty ? kind === `${certainty}_oom` : kind === (event === 'leak_located' ? 'leak' : alert);
  const others = events
    .filter((event) => event.time !== time || !isTrigger(event))
    .slice(-MAX_RECORDED_EVENTS);
  return [
    paint(
      'bold',
      printable(`Recorded on ${hostname} at ${formatTime(time)}: ${String(kind).replace('_', ' ')}`),
    ),
    `  ${printable(message)}`,
    ...diagnosedLines(findings, paint),
    ...others.map((event) => printable(`  ${formatTime(event.time)}  ${event.message}`)),
    '',
    'Its history, replayed:',
  ];
}

function growth(one: SeriesResult): string {
  if (one.growthBytesPerSecond) return formatRate(one.growthBytesPerSecond);
  return warmUpWords(one) ?? (one.climbedBytes ? 'climbing' : one.alerts.some(isGrowth) ? 'ended' : 'none');
}

function seriesLines(series: SeriesResult[], paint: Paint): string[] {
  const isNotable = ({ alerts, ooms }: SeriesResult): boolean => ooms.length > 0 || alerts.some(isGrowth);
  const largest = new Set(series.toSorted((a, b) => b.peakBytes - a.peakBytes).slice(0, MAX_LISTED));
  const listed = series.filter((one) => largest.has(one) || isNotable(one));
  const columns = [
    textColumn('Series'),
    ...['Samples', 'Peak', 'Mean', 'Last', 'Total', 'Growth'].map(figureColumn),
  ];
  const rows = listed.map((one) => [
    seriesTitle(one),
    String(one.samples),
    ...[one.peakBytes, one.meanBytes, one.lastBytes].map(formatBytes),
    one.kind === 'device' && one.capacityBytes ? formatBytes(one.capacityBytes) : '',
    growth(one),
  ]);
  const more = series.length - listed.length;
  return [
    ...tableLines(columns, rows, paint, Infinity),
    ...(more > 0 ? [`and ${more} smaller, which --format json lists`] : []),
  ];
}

/** In order of time, which counts from the start of the log. Levels that were passed again and again are told once. */
function findingLines(series: SeriesResult[], start: number, paint: Paint): string[] {
  const found = series.flatMap((one) => {
    const at = (seconds: number): string => formatDuration(one.firstTime - start + seconds);
    const line = (
      title: string,
      after: number,
      message: string,
      rest = '',
    ): { time: number; text: string } => ({
      time: one.firstTime + after,
      text: `${title} after ${at(after)}${printable(`${one.host ? ` on ${one.host}` : ''}: ${message}`)}.${rest}`,
    });
    const alertLine = (alert: ReplayedAlert): ReturnType<typeof line> | [] => {
      const same = isGrowth(alert) ? [alert] : one.alerts.filter((other) => other.alert === alert.alert);
      if (same[0] !== alert) return [];
      const cleared = same.at(-1)?.resolvedAfterSeconds;
      const again = same.length > 1 ? ` It came back ${counted(same.length - 1, 'time')}.` : '';
      const rest =
        cleared === undefined
          ? ' It lasts to the end.'
          : ` It ${again && 'last '}cleared ${formatDuration(cleared - alert.firedAfterSeconds)} later.`;
      const title = paint(isGrowth(alert) ? 'red' : 'yellow', ALERTS[alert.alert].title);
      return line(title, alert.firedAfterSeconds, alert.message, again + rest);
    };
    return [
      ...one.alerts.flatMap(alertLine),
      ...one.ooms.map(({ afterSeconds, message, cure }) =>
        line(paint('red', 'Suspected OOM'), afterSeconds, message, cure && ` ${printable(cure)}`),
      ),
    ];
  });
  return found.sort((a, b) => a.time - b.time).map(({ text }) => text);
}

/** `neededSeconds` is how long a series must be for a verdict. */
export function analysisText(log: LogAnalysis, neededSeconds: number, paint: Paint): string {
  const { series, file } = log;
  const start = series.reduce((first, { firstTime }) => Math.min(first, firstTime), Infinity);
  const sections = [
    [`${paint('bold', printable(file === '-' ? 'stdin' : file))}: ${whatWasRead(log, start)}`],
    [...recordedLines(log, paint), ...seriesLines(series, paint)],
    [
      ...findingLines(series, start, paint),
      ...verdictLines(log, neededSeconds, paint),
      ...riskLines(log, paint),
    ],
  ];
  return `${sections.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}
