// Where a report goes: to a file, or to the terminal.
import { accessSync, constants, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { printable } from '../../model/format.ts';
import { ProblemError } from '../../model/problem.ts';
import { reasonOf } from '../../system/errors.ts';
import { replaceFile } from '../../system/replace-file.ts';
import type { Report, ReportFormat } from '../../report/report.ts';
import { reportText } from '../../report/text.ts';
import { verdictOf } from '../../report/words.ts';
import { painter } from '../../views/terminal.ts';
import { renderReport } from '../../report/render.ts';

export interface ReportFile {
  path: string;
  format: ReportFormat;
}

const COLUMNS = { least: 40, piped: 100, most: 160 };

function unwritable(path: string, error: unknown): ProblemError {
  return new ProblemError(`cannot write ${path}: ${reasonOf(error)}`);
}

/** Before the work, which may be long. It creates nothing. */
export function checkWritable({ path }: ReportFile): void {
  try {
    const status = statSync(path, { throwIfNoEntry: false });
    if (status?.isDirectory()) throw new Error('it is a folder');
    accessSync(status ? path : `${dirname(path)}/`, constants.W_OK);
  } catch (error) {
    throw unwritable(path, error);
  }
}

export async function deliver(report: Report, output: ReportFile | undefined): Promise<void> {
  const { stdout, stderr } = process;
  if (!output) {
    const columns = Math.max(COLUMNS.least, Math.min(COLUMNS.most, stdout.columns || COLUMNS.piped));
    stdout.write(
      reportText(report, { columns, colours: stdout.isTTY && stdout.hasColors(), paint: painter(stdout) }),
    );
    return;
  }
  const { path, format } = output;
  await replaceFile(path, await renderReport(report, format)).catch((error) => {
    throw unwritable(path, error);
  });
  stdout.write(`${printable(verdictOf(report).headline)}.\n`);
  stderr.write(`gpumem: wrote ${printable(path)}\n`);
}
