import { ProblemError } from '../../model/problem.ts';
import { LineSplitter } from '../../system/line-splitter.ts';
import type { TextReader } from './log-info.ts';

export const MAX_LINE_LENGTH = 2 ** 20;

export interface LineReader {
  /** `isWhole` is false for a last line with no line end. */
  line(text: string, number: number, isWhole: boolean): void;
  end(): void;
}

export function byLine(reader: LineReader): TextReader {
  let number = 0;
  const lines = new LineSplitter((length) => {
    if (length > MAX_LINE_LENGTH)
      throw new ProblemError(`line ${number + 1} is longer than the limit of 1 MiB`);
  });
  return {
    write(piece) {
      for (const line of lines.split(piece)) reader.line(line, ++number, true);
    },
    end() {
      if (lines.pendingLength > 0) reader.line(lines.takePending(), ++number, false);
      reader.end();
    },
  };
}
