// Opens a log of any known kind, by its content, and gives its rows in order.
import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ProblemError } from '../../model/problem.ts';
import type { InputOptions } from '../../model/recording.ts';
import { reasonOf } from '../../system/errors.ts';
import { LINE_END } from '../../system/line-splitter.ts';
import { readBundle, readPart } from '../../records/read-bundle.ts';
import type { LogInfo, RowSink, TextReader } from './log-info.ts';
import { CsvReader } from './csv.ts';
import { readTimelines } from './history.ts';
import { isJsonLines, jsonReader } from './json.ts';
import { byLine, MAX_LINE_LENGTH } from './lines.ts';
import { withMarginColumn } from './margin.ts';
import { RowOrder } from './row-order.ts';
import { SMI_BANNER, SmiTableReader } from './smi-tables.ts';
import { MONITOR_HEADER, SmiMonitorReader } from './smi-monitor.ts';
import { QUERY_BANNER, SmiQueryReader } from './smi-query.ts';
import { TableReader } from './table.ts';
import { TEGRASTATS_LINE, TegrastatsReader } from './tegrastats.ts';
import { streamText } from './text-source.ts';

/** The kind of a log is detected from this much of it. */
const HEAD_LENGTH = 2 ** 16;
/** JSON may come after a few lines of something else, such as curl's progress. */
const TITLE_LINES = 5;
const STARTS_JSON = /^\s*(\{\s*("|\}?$)|\[\s*(\{|\]?$))/;

/** A program that redraws a screen moves the cursor, and sends only the characters that changed. */
const CURSOR_MOVES = new RegExp(String.raw`\x1b\[(\d+;\d+H|\d+d)`, 'g');

function checkNoScreen(text: string): void {
  if ((text.match(CURSOR_MOVES)?.filter((move) => !/\[[01];[01]H/.test(move)).length ?? 0) < 3) return;
  throw new ProblemError(
    'it is a capture of a screen that a program such as watch redraws, and holds only the characters that changed',
    'Record with nvidia-smi --query-gpu=timestamp,index,memory.used,memory.total --format=csv -l 5, or with gpumem monitor',
  );
}

/** `totalBytes` is unknown for a pipe. */
export type ProgressListener = (readBytes: number, totalBytes: number | undefined) => void;

function readerFor(head: string, options: InputOptions, logInfo: LogInfo, sink: RowSink): TextReader {
  const text = head.replaceAll('\0', '').trimStart();
  if (text === '') throw new ProblemError('it is empty');
  checkNoScreen(text);
  const lines = text.split(LINE_END);
  const order = new RowOrder(logInfo, sink);
  const table = new TableReader(options, logInfo, (row) => order.add(row));
  const isLines = isJsonLines(lines);
  let reader: TextReader;
  if (isLines || lines.slice(0, TITLE_LINES).some((line) => STARTS_JSON.test(line)))
    reader = jsonReader(isLines, options, logInfo, table, sink);
  else if (SMI_BANNER.test(text)) reader = byLine(new SmiTableReader(options, logInfo, sink));
  else if (QUERY_BANNER.test(text)) reader = byLine(new SmiQueryReader(logInfo, table));
  else if (!options.columns && MONITOR_HEADER.test(text))
    reader = byLine(new SmiMonitorReader(logInfo, table));
  else if (!options.columns && TEGRASTATS_LINE.test(text))
    reader = byLine(new TegrastatsReader(logInfo, table));
  else if (head.length > MAX_LINE_LENGTH && lines.length < 3)
    throw new ProblemError(`line ${lines.length} is longer than the limit of 1 MiB`);
  else reader = byLine(withMarginColumn(lines, (first) => new CsvReader(first, options, logInfo, table)));
  return {
    write: (piece) => reader.write(piece),
    end() {
      reader.end();
      order.end();
    },
  };
}

export async function readPieces(
  pieces: AsyncIterable<string> | Iterable<string>,
  options: InputOptions,
  logInfo: LogInfo,
  sink: RowSink,
): Promise<void> {
  let head = '';
  let reader: TextReader | undefined;
  const start = (): TextReader => {
    const started = readerFor(head, options, logInfo, sink);
    started.write(head);
    return started;
  };
  for await (const raw of pieces) {
    // A log that was emptied under its writer starts with a hole of any size.
    const piece = raw.includes('\0\0\0\0\0') ? raw.replace(/\0{4,}/g, '\0\0\0\0') : raw;
    if (reader) {
      reader.write(piece);
      continue;
    }
    head += piece;
    const hasLines = head.length >= HEAD_LENGTH && head.split(LINE_END, 3).length === 3;
    if (hasLines || head.length > MAX_LINE_LENGTH) reader = start();
  }
  (reader ?? start()).end();
}

function readIncident(folder: string, logInfo: LogInfo, sink: RowSink): void {
  if (!existsSync(join(folder, 'manifest.json')))
    throw new ProblemError(
      'it is a folder with no manifest.json',
      "Name the logs in it, or one incident's folder",
    );
  logInfo.format = 'incident bundle';
  logInfo.incident = readBundle(folder);
  if (logInfo.incident.manifest.kind === 'diagnosis')
    logInfo.findings = readPart<LogInfo>(folder, 'findings.json').findings;
  readTimelines(logInfo.incident.history, logInfo, sink);
}

/** `path` is a file, an incident's folder, or `-` for stdin. */
export async function readLog(
  path: string,
  options: InputOptions,
  logInfo: LogInfo,
  sink: RowSink,
  onProgress?: ProgressListener,
): Promise<void> {
  try {
    const status = path === '-' ? undefined : statSync(path);
    if (status?.isDirectory()) return readIncident(path, logInfo, sink);
    if (basename(path) === 'manifest.json') return readIncident(dirname(path), logInfo, sink);
    const size = status?.isFile() ? status.size : undefined;
    await readPieces(
      streamText(path, (bytes) => onProgress?.(bytes, size)),
      options,
      logInfo,
      sink,
    );
  } catch (error) {
    const { errno, code, message } = error as NodeJS.ErrnoException;
    if (errno === undefined) throw error;
    if (code?.startsWith('Z_')) throw new ProblemError(`its gzip is damaged: ${message}`);
    throw new ProblemError(reasonOf(error));
  }
}
