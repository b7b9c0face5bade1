// The work of `gpumem compare`. What a file is goes by its content.
import { statSync } from 'node:fs';
import { basename } from 'node:path';
import { MiB, printable } from '../../model/format.ts';
import { ProblemError } from '../../model/problem.ts';
import { toWholeJson } from '../../model/public-json.ts';
import type { InputOptions } from '../../model/recording.ts';
import { LogInfo, type RowSink } from '../../replay/formats/log-info.ts';
import { readLog, readPieces } from '../../replay/formats/read-log.ts';
import { streamText } from '../../replay/formats/text-source.ts';
import { readingRemarks } from '../../replay/result.ts';
import { attempt, codeOf, reasonOf } from '../../system/errors.ts';
import { painter } from '../../views/terminal.ts';
import { compareRuns, type MaxIncrease } from './changes.ts';
import type { Measured } from './measured.ts';
import { RecordedPeaks } from './recording.ts';
import { isSummary, readSummary } from './summary.ts';
import { comparisonText, type NamedRun } from './text.ts';

/** A longer file is a log, and is not held whole. */
const MAX_SUMMARY_LENGTH = 16 * MiB;
const EXIT_CODES = { exceeded: 3, unchecked: 1, kept: 0 };

interface Options {
  maxIncrease?: MaxIncrease;
  format: 'text' | 'json';
  input: InputOptions;
}

const nameOf = (path: string): string => (path === '-' ? 'stdin' : path);

async function readRecording(
  path: string,
  read: (logInfo: LogInfo, sink: RowSink) => Promise<void>,
): Promise<Measured> {
  const [logInfo, peaks] = [new LogInfo(), new RecordedPeaks()];
  await read(logInfo, (row) => peaks.add(row));
  if (peaks.figures.devices.size === 0) throw logInfo.noSamples();
  const skipped = [...logInfo.skipped.values()];
  const skippedRows = skipped.reduce((sum, { count }) => sum + count, 0);
  for (const remark of readingRemarks({ skipped, skippedRows, notes: [...logInfo.notes] }))
    process.stderr.write(`gpumem: ${printable(`${nameOf(path)}: ${remark}`)}\n`);
  return { figures: peaks.figures, leaks: [], doubts: [] };
}

/** It is read only once, since it may be a pipe. */
async function readFile(path: string, input: InputOptions): Promise<Measured> {
  if (path !== '-' && (statSync(path).isDirectory() || basename(path) === 'manifest.json'))
    return readRecording(path, (logInfo, sink) => readLog(path, input, logInfo, sink));
  const pieces = streamText(path, () => {})[Symbol.asyncIterator]();
  let head = '';
  while (head.length < MAX_SUMMARY_LENGTH) {
    const next = await pieces.next();
    if (next.done) break;
    head += next.value;
  }
  const json = attempt((): unknown => JSON.parse(head));
  if (isSummary(json)) return readSummary(json);
  if (json === undefined && /"judged"\s*:/.test(head))
    throw new ProblemError(
      'it looks like a summary, but is not valid JSON',
      'It may be cut short, or have other text in it',
    );
  async function* whole(): AsyncIterable<string> {
    yield head;
    yield* { [Symbol.asyncIterator]: () => pieces };
  }
  return readRecording(path, (logInfo, sink) => readPieces(whole(), input, logInfo, sink));
}

async function readRun(path: string, input: InputOptions): Promise<NamedRun> {
  try {
    return { file: nameOf(path), ...(await readFile(path, input)) };
  } catch (error) {
    if (!(error instanceof ProblemError) && codeOf(error) === undefined) throw error;
    throw new ProblemError(`cannot read ${nameOf(path)}: ${reasonOf(error)}`);
  }
}

/** Resolves to the exit code. */
export async function compareFiles(
  [before, after]: [string, string],
  { maxIncrease, format, input }: Options,
): Promise<number> {
  const runs: [NamedRun, NamedRun] = [await readRun(before, input), await readRun(after, input)];
  const comparison = compareRuns(runs, maxIncrease);
  const [first, second] = runs.map(({ file, versions, leaks, doubts }) => ({
    file,
    versions,
    leaks,
    doubts,
  }));
  const { stdout } = process;
  stdout.write(
    format === 'json'
      ? toWholeJson({
          before: first,
          after: second,
          verdict: comparison.verdict,
          devices: comparison.devices,
        })
      : comparisonText(comparison, runs, maxIncrease, painter(stdout)),
  );
  return EXIT_CODES[comparison.verdict ?? 'kept'];
}
