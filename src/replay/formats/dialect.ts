// What the first rows of a table show about how to read them all.
import { ProblemError } from '../../model/problem.ts';
import { PACKED_FORMATS, type InputOptions } from '../../model/recording.ts';
import { quote, type LogInfo } from './log-info.ts';
import {
  findDecimal,
  inferUnit,
  parseNumber,
  splitPair,
  splitSize,
  unitBytes,
  type Decimal,
  type AmountWithUnit,
} from './amounts.ts';
import type { LogColumn, Layout, SizeColumns } from './layout.ts';
import { findTimeFormat, spelledOut, type TimeFormat } from './time-formats.ts';
import { countedMoment, findDateOrder, parseMoment, type DateOrder, type Timestamp } from './times.ts';

export interface TableRecord {
  layout: Layout;
  cells: string[];
  line?: number;
  /** The last line that was only a date, as a loop of `date; rocm-smi` prints. */
  stamp?: string;
  /** It only shows that a sample was taken. */
  isEmpty?: boolean;
}

export interface Dialect {
  decimal: Decimal;
  /** False until a number has had a mark. Likewise, the order is unknown until a date shows it. */
  isDecimalKnown: boolean;
  dateOrder: DateOrder;
  timeFormat: TimeFormat;
  /** Its times are of no use, and --interval stands in for them. */
  usesInterval: boolean;
  /** For sizes whose cell and column name no unit. */
  unitBytes?: number;
  /** Times are a spreadsheet's count of days. */
  isInDays: boolean;
}

const SPREADSHEET_DAYS_TO_1970 = 25569;

export const cellAt = (cells: string[], column: LogColumn | undefined): string =>
  (column && cells[column.at]) ?? '';

export function timeText({ layout: { date, time }, cells, stamp = '' }: TableRecord): string {
  if (!time) return stamp;
  const text = cellAt(cells, time);
  if (!date) return text;
  const clock =
    /^\d{6}$/.test(text) && !time.unit && /^\d{8}$/.test(cellAt(cells, date))
      ? spelledOut(text, 'hhmmss')
      : text;
  return /^\d\d?:/.test(clock) ? `${cellAt(cells, date)} ${clock}` : text;
}

/** A line that is only a date. */
export const isStamp = (text: string): boolean =>
  /^\d{10}(\.\d+)?$/.test(text) || parseMoment(text) !== undefined;

/** The used memory and the total, which one cell may hold both. */
export function sizeTexts(cells: string[], { used, total }: SizeColumns): [used: string, total: string] {
  const text = cellAt(cells, used);
  return splitPair(text) ?? [text, cellAt(cells, total)];
}

type SizeFigure = AmountWithUnit & { column: LogColumn; unit: string };

export function sizeFigures({ layout, cells }: TableRecord, options: InputOptions): SizeFigure[] {
  return layout.sizes.flatMap((columns) =>
    sizeTexts(cells, columns).flatMap((text, at) => {
      const column = (at > 0 && columns.total) || columns.used;
      const [amount, unit = ''] = splitSize(text) ?? [];
      return amount === undefined
        ? []
        : { column, amount, unit, unitBytes: unitBytes(unit) ?? options.unitBytes ?? column.unit };
    }),
  );
}

export function momentOf(
  text: string,
  column: LogColumn | undefined,
  dialect: Dialect,
): Timestamp | undefined {
  const moment = parseMoment(spelledOut(text, dialect.timeFormat), dialect.dateOrder);
  // Where digits are a date, those that are none are no count either.
  if (moment || PACKED_FORMATS.some((format) => format === dialect.timeFormat)) return moment;
  const count = parseNumber(text, dialect.decimal);
  if (!dialect.isInDays || Number.isNaN(count)) return countedMoment(count, column?.unit);
  return { time: Math.round((count - SPREADSHEET_DAYS_TO_1970) * 86400e3) / 1000, clock: 'local' };
}

export function needsInterval(): ProblemError {
  return new ProblemError(
    'it has no times',
    'Give the time between samples, such as --interval 5s, or name the column with --columns time=NAME',
  );
}

function isInDays(counts: number[]): boolean {
  const [first = NaN] = counts;
  const perRow = ((counts.at(-1) ?? NaN) - first) / counts.length;
  return first > 36526 && first < 73050 && perRow > 0 && perRow < 0.01;
}

export function findDialect(
  records: TableRecord[],
  delimiter: string | undefined,
  options: InputOptions,
  logInfo: LogInfo,
): Dialect {
  const sizes = records.flatMap((record) => sizeFigures(record, options));
  const times = records.map(timeText);
  const column = records[0]?.layout.time;
  const format = options.timeFormat ?? (column && findTimeFormat(times, column));
  const isUnclear = format instanceof ProblemError;
  if (isUnclear && options.intervalSeconds === undefined) throw format;
  const counts = times.flatMap((amount) =>
    amount.includes(':') || isUnclear ? [] : { amount, isTime: true },
  );
  const found = options.decimal ?? findDecimal([...sizes, ...counts], delimiter);
  const decimal = found ?? 'point';
  const dialect: Dialect = {
    decimal,
    isDecimalKnown: found !== undefined,
    dateOrder: options.dateOrder ?? findDateOrder(times),
    timeFormat: isUnclear ? undefined : format,
    usesInterval: isUnclear,
    unitBytes: options.unitBytes,
    isInDays: !format && !column?.unit && isInDays(times.map((text) => parseNumber(text, decimal))),
  };
  if (column && options.intervalSeconds !== undefined)
    dialect.usesInterval ||= !times.some((text) => momentOf(text, column, dialect));
  if (dialect.usesInterval)
    logInfo.notes.add(`its times, such as ${quote(times[0] ?? '')}, gave way to --interval`);
  if (dialect.isInDays) logInfo.notes.add("its times were read as a spreadsheet's count of days");

  const decimalUnit = sizes
    .map(({ column, unit }) => unit || (options.unitBytes ? '' : column.unitWord))
    .find((word) => /^[kmgt]b$/i.test(word ?? ''))
    ?.toUpperCase();
  if (decimalUnit)
    logInfo.notes.add(`${decimalUnit} was read as ${decimalUnit[0]}iB, which is what GPU tools mean by it`);

  const bare = sizes.filter(({ column, unit }) => !unit && !column.unit);
  const named = bare.find(({ column }) => column.role === 'used')?.column.name;
  if (named !== undefined && !options.unitBytes && !sizes.some(({ unit }) => unit)) {
    const largest = bare.reduce((most, { amount }) => Math.max(most, parseNumber(amount, decimal) || 0), 0);
    dialect.unitBytes = inferUnit(largest, `column ${quote(named)}`, logInfo);
  }
  return dialect;
}
