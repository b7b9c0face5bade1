// A comparison in a terminal.
import { UNNAMED_GPU } from '../../model/device.ts';
import { formatFineBytes, printable } from '../../model/format.ts';
import { atSite } from '../../model/leak-phrases.ts';
import { versionWords } from '../../views/client-words.ts';
import { figureColumn, tableLines, textColumn } from '../../views/table.ts';
import type { Paint } from '../../views/terminal.ts';
import { joinSections } from '../../views/text-layout.ts';
import { WHOLE, type MaxIncrease, type Change, type Comparison, type DeviceChanges } from './changes.ts';
import type { Kind, Measured } from './measured.ts';

export type NamedRun = Measured & { file: string };

const LABELS: Record<Kind, (name?: string) => string> = {
  total: () => 'peak',
  held: () => 'peak of the processes',
  allocated: () => "peak by the client's count",
  sampled: () => 'peak allocated, sampled',
  used: () => 'peak of the whole device',
  part: (name) => `  ${name}`,
  scope: (name) => `peak in "${name}"`,
};
const TITLES = new Map([
  ['host', 'host memory'],
  [UNNAMED_GPU, 'the GPU'],
  [WHOLE, 'all devices'],
]);

const title = (name: string): string => TITLES.get(name) ?? `GPU ${name}`;

function heading({ before, after }: DeviceChanges): string {
  if (before === undefined || after === undefined)
    return `${title(before ?? after ?? '')}, only ${after === undefined ? 'before' : 'after'}`;
  return before === after ? title(after) : `${title(before)}, then ${title(after)}`;
}

function row({ kind, name, beforeBytes, afterBytes, exceeded }: Change): string[] {
  const sizes = [beforeBytes, afterBytes].map((bytes) =>
    bytes === undefined ? '-' : formatFineBytes(bytes),
  );
  const change = (afterBytes ?? NaN) - (beforeBytes ?? NaN);
  const sign = change > 0 ? '+' : '';
  return [
    LABELS[kind](name),
    ...sizes,
    change ? sign + formatFineBytes(change) : change === 0 ? 'none' : '-',
    change && beforeBytes ? `${sign}${((100 * change) / beforeBytes).toFixed(1)}%` : '',
    exceeded ? '<- over' : '',
  ];
}

function deviceLines(device: DeviceChanges, paint: Paint): string[] {
  const headings = [textColumn(''), ...['BEFORE', 'AFTER', 'CHANGE', ''].map(figureColumn), textColumn('')];
  const lines = tableLines(headings, device.changes.map(row), paint, 100);
  return [
    paint('bold', printable(heading(device))),
    ...lines.map((line, at) => (device.changes[at - 1]?.exceeded ? paint('red', line) : line)),
  ];
}

function remarks(runs: NamedRun[]): string[] {
  const [before, after] = runs.map(({ versions }) => versionWords(versions));
  return [
    ...(before && after && before !== after ? [`The versions changed from ${before} to ${after}.`] : []),
    ...runs.flatMap(({ file, leaks, doubts }) => [
      ...leaks.map((leak) => `${file} has a leak${atSite([leak])}.`),
      ...doubts.map((doubt) => `The peaks in ${file} may be too low: ${doubt}.`),
    ]),
  ].map(printable);
}

function verdictLine(
  { verdict }: Comparison,
  { share, bytes = 0 }: MaxIncrease,
  after: NamedRun,
  paint: Paint,
): string {
  const limit = `the limit of ${share === undefined ? formatFineBytes(bytes) : `${Number((100 * share).toPrecision(6))}%`}`;
  if (verdict === 'kept') return paint('green', `No peak rose by more than ${limit}.`);
  if (verdict === 'exceeded') return paint('red', `A peak rose by more than ${limit}.`);
  const why =
    after.doubts.length > 0
      ? 'the second run was only partly measured'
      : 'the files do not have the same kind of peak for each device. Measure both runs the same way';
  return paint('yellow', `Could not check ${limit}: ${why}.`);
}

export function comparisonText(
  comparison: Comparison,
  runs: [NamedRun, NamedRun],
  maxIncrease: MaxIncrease | undefined,
  paint: Paint,
): string {
  return joinSections([
    [printable(`Before: ${runs[0].file}`), printable(`After:  ${runs[1].file}`)],
    ...comparison.devices.map((device) => deviceLines(device, paint)),
    [...remarks(runs), ...(maxIncrease ? [verdictLine(comparison, maxIncrease, runs[1], paint)] : [])],
  ]);
}
