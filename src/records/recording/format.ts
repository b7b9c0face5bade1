// A recording as text. Every row is one line, so a file that is cut off loses only its last.
import { printable, printableJson } from '../../model/format.ts';
import { ALLOCATOR_COLUMNS, type Row } from '../../model/recording.ts';

export const RECORDING_FORMATS = ['csv', 'json', 'jsonl'] as const;
export type RecordingFormat = (typeof RECORDING_FORMATS)[number];

type CsvValue = string | number | undefined;

const COLUMNS: Record<string, (row: Row) => CsvValue> = {
  timestamp: ({ time }) => new Date(Math.round(time * 1000)).toISOString(),
  gpu: (row) => row.gpu,
  uuid: (row) => row.uuid,
  mig: (row) => row.mig,
  pid: (row) => row.pid,
  name: (row) => row.name,
  owner: (row) => row.owner,
  used_bytes: (row) => row.usedBytes,
  total_bytes: (row) => row.totalBytes,
  free_bytes: (row) => row.freeBytes,
  peak_bytes: (row) => row.peakBytes,
  ...Object.fromEntries(
    Object.entries(ALLOCATOR_COLUMNS).map(([name, key]) => [name, (row: Row) => row.client?.[key]]),
  ),
  other_containers_bytes: (row) => row.otherContainersBytes,
};

/** An apostrophe keeps a spreadsheet from running a name as a formula. Some split at semicolons. */
function csvCell(cell: CsvValue): string {
  if (typeof cell !== 'string') return String(cell ?? '');
  const text = printable(cell)
    .trim()
    .replace(/^'*[=+\-@]/, "'$&");
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function csvLine(row: Row): string {
  const cells = Object.values(COLUMNS).map((read) => csvCell(read(row)));
  return `${cells.join(',')}\n`;
}

function jsonObject(row: Row): string {
  const fields = Object.entries(COLUMNS).map(([name, read]) => [name, read(row) ?? null]);
  return printableJson(JSON.stringify(Object.fromEntries(fields)));
}

export interface Framing {
  head: string;
  row(row: Row): string;
  between: string;
  tail: string;
}

export const FRAMINGS: Record<RecordingFormat, Framing> = {
  csv: { head: `${Object.keys(COLUMNS).join(',')}\n`, row: csvLine, between: '', tail: '' },
  json: { head: '[', row: (row) => `\n${jsonObject(row)}`, between: ',', tail: '\n]\n' },
  jsonl: { head: '', row: (row) => `${jsonObject(row)}\n`, between: '', tail: '' },
};

export function formatRecording(rows: Row[], format: RecordingFormat): string {
  const framing = FRAMINGS[format];
  return framing.head + rows.map((row) => framing.row(row)).join(framing.between) + framing.tail;
}

/** By the extension, and CSV where that says nothing. */
export function formatOfPath(path: string): RecordingFormat {
  if (/\.(jsonl|ndjson)(\.gz)?$/i.test(path)) return 'jsonl';
  return /\.json(\.gz)?$/i.test(path) ? 'json' : 'csv';
}
