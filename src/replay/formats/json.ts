// JSON and JSON Lines. Each object is a row, a Prometheus series, or a device's history.
import { ProblemError } from '../../model/problem.ts';
import { isMapping } from '../../model/public-json.ts';
import type { InputOptions } from '../../model/recording.ts';
import type { DeviceTimeline } from '../../model/timeline.ts';
import { attempt } from '../../system/errors.ts';
import { CUT_OFF, quote, type LogInfo, type RowSink, type TextReader } from './log-info.ts';
import { amdRows } from './amd-json.ts';
import { meaningOf, SIZE_ROLES } from './column-names.ts';
import { isStamp } from './dialect.ts';
import { parseTimeline, readTimelines } from './history.ts';
import { JsonSplitter, type PieceListener } from './json-splitter.ts';
import { checkLayout, layoutOf, splitColumnsOption, type Layout } from './layout.ts';
import { byLine } from './lines.ts';
import { PrometheusReader } from './prometheus.ts';
import { noUsedColumn, type TableReader } from './table.ts';

type JsonObject = Record<string, unknown>;

const MAX_LAYOUTS = 100;
const NOT_JSON = 'not a JSON object';

/** A string, or what scripts write beside JSON: Python's strings and words, and a last comma. */
const LOOSE =
  /"[^"\\]*(?:\\.[^"\\]*)*"?|'[^'\\]*'|-?\b(?:NaN|nan|Infinity|inf|None|True|False)\b|,\s*(?=[}\]])/g;

function strictToken(token: string): string {
  if (token.startsWith('"')) return token;
  if (token.startsWith("'")) return JSON.stringify(token.slice(1, -1));
  return token.startsWith(',') ? '' : 'null';
}

function parseObject(raw: string): JsonObject | undefined {
  const text = raw.includes('\0') ? raw.replaceAll('\0', '') : raw;
  const value =
    attempt((): unknown => JSON.parse(text)) ??
    attempt((): unknown => text.endsWith('}') && JSON.parse(text.replace(LOOSE, strictToken)));
  return isMapping(value) ? value : undefined;
}

/** Its keys are names, and not the numbers of rows or of GPUs. */
const isGroup = (value: unknown): value is JsonObject =>
  isMapping(value) && !Object.keys(value).some((key) => /^\d+$/.test(key));

/** `{ gpu: { used_mib } }` has the column `gpu.used_mib`. */
function flattened(fields: JsonObject, prefix = '', depth = 3): [string, unknown][] {
  return Object.entries(fields).flatMap(([key, value]): [string, unknown][] =>
    depth > 0 && isGroup(value) ? flattened(value, `${prefix}${key}.`, depth - 1) : [[prefix + key, value]],
  );
}

const cellOf = (value: unknown): string =>
  typeof value === 'string' ? value : typeof value === 'number' ? String(value) : '';

const roleOf = (key: string): string | undefined => meaningOf(key)?.role;

/** `{ time, gpus: [{ used_mib }] }` has a row for each GPU. A size beside the list is not theirs. */
function gpuRows(fields: JsonObject): JsonObject[] {
  const list = fields.gpus ?? fields.devices;
  if (!Array.isArray(list) || !list.some(isMapping)) return [fields];
  const shared = Object.entries(fields).filter(
    ([key, value]) => cellOf(value) !== '' && !SIZE_ROLES.some((role) => role === roleOf(key)),
  );
  return list.filter(isMapping).map((gpu) => ({ ...Object.fromEntries(shared), ...gpu }));
}

/** Whether the first lines are each a sample, and no whole document. */
export function isJsonLines(head: string[]): boolean {
  const lines = head.filter((line) => line.trim() !== '').slice(0, 20);
  if (/^\s*\[\s*(\{|$)|^\s*\{\s*$/.test(lines[0] ?? '')) return false;
  const objects = lines
    .map((line) => parseObject(line.trim()))
    .filter(isMapping)
    .filter((one) => !('data' in one));
  const isTimed = (fields: JsonObject): boolean =>
    Object.entries(fields).some(([key, value]) => roleOf(key) === 'time' || isStamp(cellOf(value)));
  const isSample = (fields: JsonObject): boolean =>
    isTimed(fields) && gpuRows(fields).some((row) => layoutOf(flattened(row).map(([key]) => key)));
  return (
    objects.some((one) => !Object.values(one).some(Array.isArray)) || objects.filter(isSample).length > 1
  );
}

class JsonObjects implements PieceListener {
  private readonly layouts: { keys: string[]; layout?: Layout }[] = [];
  private readonly timelines: DeviceTimeline[] = [];
  private prometheus: PrometheusReader | undefined;
  private hasRows = false;
  private stamp: string | undefined;
  private strangeKeys: string[] | undefined;
  private listKey: string | undefined;

  constructor(
    private readonly options: InputOptions,
    private readonly logInfo: LogInfo,
    private readonly table: TableReader,
    private readonly sink: RowSink,
  ) {}

  piece(text: string, line: number, isWhole = true): void {
    const fields = parseObject(text);
    if (!fields) this.logInfo.skip(isWhole ? NOT_JSON : CUT_OFF, line);
    else if (typeof fields.metric === 'object') {
      (this.prometheus ??= new PrometheusReader(this.options, this.logInfo)).add(fields);
    } else if ('step_seconds' in fields && 'low_bytes' in fields) this.timelines.push(parseTimeline(text));
    else if (fields.status === 'error' || (fields.status === 'success' && 'data' in fields)) {
      const error = fields.status === 'error' && `an error from Prometheus: ${quote(cellOf(fields.error))}`;
      throw new ProblemError(`it is ${error || 'an answer from Prometheus with no series'}`);
    } else for (const row of amdRows(fields) ?? gpuRows(fields)) this.row(row, line);
  }

  /** A loop may print the date on a line of its own. */
  takeStamp(text: string): boolean {
    if (text.startsWith('{') || !isStamp(text)) return false;
    this.stamp = text;
    this.table.endRun();
    return true;
  }

  wrapper(text: string): void {
    const { warnings } = parseObject(text) ?? {};
    if (Array.isArray(warnings) && typeof warnings[0] === 'string')
      this.logInfo.notes.add(`Prometheus warned: ${quote(warnings[0])}`);
  }

  broken(line: number): void {
    this.logInfo.skip(CUT_OFF, line);
  }

  end(): void {
    this.table.end();
    this.prometheus?.end(this.sink);
    if (this.timelines.length > 0) {
      this.logInfo.format = 'gpumem history';
      readTimelines(this.timelines, this.logInfo, this.sink);
    } else if (!this.hasRows && !this.prometheus) {
      if (this.listKey)
        throw new ProblemError(
          `its ${quote(this.listKey)} holds a list of values`,
          "Save an object for each reading, as pandas does with orient='records'",
        );
      if (this.strangeKeys) throw noUsedColumn(this.strangeKeys);
    }
  }

  private layoutFor(keys: string[]): Layout | undefined {
    const isSame = (other: string[]): boolean =>
      other.length === keys.length && other.every((key, at) => key === keys[at]);
    const known = this.layouts.find((one) => isSame(one.keys));
    if (known) return known.layout;
    const layout = layoutOf(keys, splitColumnsOption(this.options.columns).pairs);
    if (layout) checkLayout(layout);
    if (this.layouts.push({ keys, layout }) > MAX_LAYOUTS) this.layouts.shift();
    return layout;
  }

  private row(fields: JsonObject, line: number, isFlat = false): void {
    const keys = Object.keys(fields);
    const layout = this.layoutFor(keys);
    const { name = '' } = layout?.used ?? {};
    const used = fields[name];
    if (!isFlat && (layout ? isGroup(used) : Object.values(fields).some(isGroup)))
      return this.row(Object.fromEntries(flattened(fields)), line, true);
    if (layout && typeof used === 'object' && used !== null) {
      this.listKey ??= name;
      return this.logInfo.skip('a list in place of the used memory', line);
    }
    if (!layout) {
      this.strangeKeys ??= keys;
      return this.logInfo.skip('an object with no used memory', line);
    }
    this.hasRows = true;
    this.table.add({ layout, cells: Object.values(fields).map(cellOf), line, stamp: this.stamp });
  }
}

export function jsonReader(
  isLines: boolean,
  ...parts: ConstructorParameters<typeof JsonObjects>
): TextReader {
  const objects = new JsonObjects(...parts);
  parts[1].format = isLines ? 'JSON Lines' : 'JSON';
  if (isLines) {
    return byLine({
      line(raw, number, isWhole) {
        const text = raw.endsWith(',') ? raw.slice(0, -1) : raw.trim();
        if (/[^\0]/.test(text) && !objects.takeStamp(text)) objects.piece(text, number, isWhole);
      },
      end: () => objects.end(),
    });
  }
  const splitter = new JsonSplitter(objects);
  return {
    write: (text) => splitter.write(text),
    end() {
      splitter.end();
      objects.end();
    },
  };
}
