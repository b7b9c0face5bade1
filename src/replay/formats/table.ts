// Turns the records of a table, from CSV or JSON, into rows.
import { MiB } from '../../model/format.ts';
import { ProblemError } from '../../model/problem.ts';
import { rowSeriesKey, type AllocatorFigures, type InputOptions, type Row } from '../../model/recording.ts';
import { NO_READING, NO_TIME, quote, type LogInfo, type RowSink } from './log-info.ts';
import { findDecimal, isSize, parseBytes, parseNumber } from './amounts.ts';
import { programFileName, unguard } from './cells.ts';
import {
  cellAt,
  findDialect,
  momentOf,
  needsInterval,
  sizeFigures,
  sizeTexts,
  timeText,
  type Dialect,
  type TableRecord,
} from './dialect.ts';
import type { LogColumn, SizeColumns } from './layout.ts';
import { findDateOrder, type Timestamp } from './times.ts';
import { isWandbPercent } from './wandb.ts';
import { findRoundRobin, GpuNumbering } from './round-robin.ts';

/** So many records are held back, to learn the dialect from, unless they are very wide. */
const LEARNED_FROM = { records: 5000, sizes: 200_000 };
/** Stands for the pause between two runs of a program, and is too long to be a clock's tick. */
const RUN_SECONDS = 1000;
const UNAVAILABLE = /^(\[[a-z /]+\]|n\/?a|nan|null|none|err!|-)$/i;
const DEVICE_ERROR = /^(\[?(gpu is lost|gpu requires reset|unknown error)\]?|err!)$/i;
const DAY_SECONDS = 86400;
const NEEDS_TIDYING = /^(\d+([.,\s]\d+)+|\[?(n\/a|na|nan|null|none|-)\]?)$/i;

function label(cells: string[], column: LogColumn | undefined): string | undefined {
  const cell = cellAt(cells, column);
  return cell === '' ? undefined : unguard(cell);
}

/** pandas writes whole numbers as 1.0 in a column that has gaps, and a spreadsheet may group their digits. */
function identifier(cells: string[], column: LogColumn | undefined): string | undefined {
  const cell = label(cells, column);
  if (cell === undefined || !NEEDS_TIDYING.test(cell)) return cell;
  if (!/^\d/.test(cell)) return undefined;
  return /^\d{1,3}(\D\d{3})+$/.test(cell) ? cell.replace(/\D/g, '') : cell.replace(/[.,]0+$/, '');
}

function amountIn(cell: string | undefined, { decimal }: Dialect): number | undefined {
  const amount = cell ? parseNumber(cell, decimal) : NaN;
  return amount >= 0 && amount <= Number.MAX_SAFE_INTEGER ? amount : undefined;
}

/** Nothing where no client reported. */
function allocatorFigures({ layout, cells }: TableRecord, dialect: Dialect): AllocatorFigures | undefined {
  let figures: AllocatorFigures | undefined;
  for (const { key, at } of layout.allocator) {
    const cell = cells[at];
    if (!cell) continue;
    if (key === 'limitSource' || key === 'framework') (figures ??= {})[key] = unguard(cell);
    else {
      const amount = amountIn(cell, dialect);
      if (amount !== undefined) (figures ??= {})[key] = amount;
    }
  }
  return figures;
}

/** It has a figure besides its time, or says that it lacks one. Any other line must not take a GPU's turn. */
function isRow({ layout: { used, time, date }, cells }: TableRecord): boolean {
  const text = cellAt(cells, used);
  return (
    isSize(text) ||
    UNAVAILABLE.test(text) ||
    cells.some((cell, at) => at !== time?.at && at !== date?.at && isSize(cell))
  );
}

/** What groups a row with others, where its own time does not. */
function burstOf({ layout }: TableRecord, run: number, { usesInterval }: Dialect): number | undefined {
  if (!layout.time) return run * RUN_SECONDS;
  return usesInterval ? run : undefined;
}

export class TableReader {
  /** Of the text that the records were cut from, if any. */
  delimiter: string | undefined;
  private held: [TableRecord, run: number][] = [];
  /** Counts the headers and the lone dates, which show where a program was run again. */
  private run = { count: 0, isOver: false, time: '' };
  private dialect: Dialect | undefined;
  private numbering: GpuNumbering | undefined;
  /** Lines of their own give the times. A row before the first of them has none. */
  private isStamped = false;
  private last: { text: string; moment?: Timestamp } = { text: '' };
  private midnights = 0;
  /** For a log with no times: the samples so far, and the series seen in the latest. */
  private ticks = 0;
  private readonly inTick = new Set<string>();

  constructor(
    private readonly options: InputOptions,
    private readonly logInfo: LogInfo,
    private readonly sink: RowSink,
  ) {}

  add(record: TableRecord): void {
    const { layout, cells, line } = record;
    if (!isRow(record)) return this.logInfo.skipCell(NO_READING, line, cellAt(cells, layout.used));
    const { run } = this;
    // Times that are of no use still show which rows came together.
    const time = this.options.intervalSeconds === undefined ? '' : cellAt(cells, layout.time);
    if (run.isOver || time !== run.time) this.run = { count: run.count + 1, isOver: false, time };
    if (this.dialect) return this.convert(record, this.run.count, this.dialect);
    const count = this.held.push([record, this.run.count]);
    if (count >= LEARNED_FROM.records || count * layout.sizes.length >= LEARNED_FROM.sizes) this.learn();
  }

  endRun(): void {
    this.run.isOver = true;
  }

  end(): void {
    this.learn();
    this.numbering?.end();
  }

  private learn(): void {
    const { held, options, logInfo } = this;
    const records = held.map(([record]) => record);
    const [first] = records;
    if (!first) return;
    const { gpu, uuid, pid, host, sizes, time, used } = first.layout;
    if (
      used?.isFree &&
      options.totalBytes === undefined &&
      sizes.some((one) => !records.some(({ cells }) => sizeTexts(cells, one)[1]))
    )
      throw new ProblemError(
        `it has the free memory in ${quote(used.name)}, but neither the used nor the total`,
        "Give the device's size, such as --total 24GiB, or name a column with --columns used=NAME",
      );
    const dialect = (this.dialect = findDialect(records, this.delimiter, options, logInfo));
    if (used?.isFree)
      logInfo.notes.add(
        'its used memory is the total less the free, and so includes what the driver reserves',
      );
    if (!gpu && !uuid && !pid && !host && sizes.length === 1) {
      const rows = held.flatMap(([record, run]) => {
        const text = timeText(record);
        const at = burstOf(record, run, dialect) ?? momentOf(text, time, dialect)?.time;
        const used = parseBytes(cellAt(record.cells, sizes[0]?.used), MiB, dialect.decimal) ?? NaN;
        return at === undefined ? [] : { time: at, used, hasSeconds: /:\d\d:\d\d/.test(text) };
      });
      const order = findRoundRobin(rows, options.gpus, logInfo);
      if (order.gpus > 1) this.numbering = new GpuNumbering(order, logInfo);
    }
    this.isStamped = records.some(({ stamp }) => stamp !== undefined);
    this.held = [];
    for (const [record, run] of held) this.convert(record, run, dialect);
  }

  private convert(record: TableRecord, run: number, dialect: Dialect): void {
    const { layout, line, stamp } = record;
    const hasTime =
      !dialect.usesInterval && (layout.time !== undefined || stamp !== undefined || this.isStamped);
    const time = hasTime ? this.timeOf(record, dialect) : undefined;
    if (hasTime && time === undefined) return this.logInfo.skipCell(NO_TIME, line, timeText(record));
    if (!this.numbering) return this.give(record, dialect, time);
    this.numbering.add(burstOf(record, run, dialect) ?? time ?? 0, line, (gpu) =>
      this.give(record, dialect, time, gpu),
    );
  }

  private give(record: TableRecord, dialect: Dialect, time: number | undefined, turn?: string): void {
    const { layout, cells, line } = record;
    const pidText = identifier(cells, layout.pid);
    if (pidText !== undefined && !/^\d{1,10}$/.test(pidText))
      return this.logInfo.skipCell('a pid that is no number', line, pidText);
    const pid = pidText === undefined ? undefined : Number(pidText);
    const name = pid === undefined ? undefined : label(cells, layout.name);
    if (!dialect.isDecimalKnown && layout.sizes.some(({ used }) => /[.,]/.test(cellAt(cells, used)))) {
      const found = findDecimal(sizeFigures(record, this.options), this.delimiter);
      if (found) Object.assign(dialect, { decimal: found, isDecimalKnown: true });
    }
    for (const columns of layout.sizes) {
      const { used } = columns;
      const row: Row = {
        time: time ?? 0,
        gpu: identifier(cells, layout.gpu) ?? used.gpu ?? turn,
        uuid: identifier(cells, layout.uuid),
        mig: identifier(cells, layout.mig),
        host: used.host ?? label(cells, layout.host),
        pid,
        name: name && programFileName(name),
        owner: pid === undefined ? undefined : label(cells, layout.owner),
        usedBytes: undefined,
        totalBytes: undefined,
        freeBytes: undefined,
        peakBytes: undefined,
        otherContainersBytes: amountIn(cells[layout.otherContainersAt], dialect),
        client: pid === undefined ? undefined : allocatorFigures(record, dialect),
      };
      this.readSizes(row, cells, columns, dialect);
      if (time === undefined) row.time = this.tick(row);
      // Runs that stand side by side were not logged at the same moments.
      const isExpected = record.isEmpty || row.client || (used.host && cellAt(cells, used) === '');
      if (row.usedBytes === undefined && !isExpected)
        this.logInfo.skipCell(NO_READING, line, cellAt(cells, used));
      const error = row.usedBytes === undefined ? DEVICE_ERROR.exec(cellAt(cells, used))?.[0] : undefined;
      const model = cells[layout.modelAt];
      this.logInfo.describe(row, model && !UNAVAILABLE.test(model) ? unguard(model) : undefined, error);
      // A process with no size is still there.
      if (row.usedBytes !== undefined || pid !== undefined) this.sink(row);
    }
  }

  private readSizes(row: Row, cells: string[], columns: SizeColumns, dialect: Dialect): void {
    const { used, total = used, free, peak } = columns;
    const bytes = (column: LogColumn, text = cellAt(cells, column)): number | undefined =>
      parseBytes(
        text,
        this.options.unitBytes ?? column.unit ?? dialect.unitBytes ?? used.unit ?? NaN,
        dialect.decimal,
      );
    const [usedText, totalText] = sizeTexts(cells, columns);
    row.usedBytes = bytes(used, usedText);
    row.totalBytes = bytes(total, totalText);
    row.peakBytes = peak && bytes(peak);
    row.freeBytes = used.isFree ? row.usedBytes : free && bytes(free);
    if (!used.isFree) return;
    const rest = (row.totalBytes ?? this.options.totalBytes ?? NaN) - (row.freeBytes ?? NaN);
    row.usedBytes = rest >= 0 ? rest : undefined;
  }

  private timeOf(record: TableRecord, dialect: Dialect): number | undefined {
    const text = timeText(record);
    if (text !== this.last.text) {
      const before = this.last.moment;
      dialect.dateOrder ??= findDateOrder([text]);
      const moment = momentOf(text, record.layout.time, dialect);
      if (!moment) return undefined;
      // One stray number among dates is a broken row.
      if (before && (before.clock === 'elapsed') !== (moment.clock === 'elapsed')) return undefined;
      const isClock = text.includes(':') || dialect.timeFormat?.startsWith('hh');
      const isTimeOfDay = moment.clock === 'elapsed' && isClock && (before?.time ?? 0) < DAY_SECONDS;
      if (isTimeOfDay && before && before.time - moment.time > DAY_SECONDS / 2) this.midnights++;
      this.last = { text, moment };
      this.logInfo.clock = moment.clock;
    }
    return this.last.moment && this.last.moment.time + this.midnights * DAY_SECONDS;
  }

  /** A series that comes round again starts the next sample. */
  private tick(row: Row): number {
    const { intervalSeconds } = this.options;
    if (intervalSeconds === undefined) throw needsInterval();
    const key = rowSeriesKey(row);
    if (this.inTick.has(key)) {
      this.inTick.clear();
      this.ticks++;
    }
    this.inTick.add(key);
    this.logInfo.clock = 'elapsed';
    return this.ticks * intervalSeconds;
  }
}

export function noUsedColumn(names: string[]): ProblemError {
  const percent = names.find(isWandbPercent);
  if (percent)
    return new ProblemError(
      `${quote(percent)} is a percentage`,
      'Export the chart "GPU Memory Allocated (Bytes)"',
    );
  return new ProblemError(
    `no column of used memory is among ${names.slice(0, 20).map(quote).join(', ') || 'its keys'}`,
    'Name it with --columns used=NAME, and likewise time=NAME',
  );
}
