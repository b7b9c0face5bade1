// The OOMs in a pasted error or a job's log. One failure is often printed several times, and in several ways.
import { judgeOom } from '../../analysis/oom/judge.ts';
import { mergeMessages, type OomMessage } from '../../model/oom-message.ts';
import { OomScanner } from '../../records/oom-scanner.ts';
import type { Findings } from './result.ts';

const MAX_OOMS = 1000;
/** Messages about one failure may have a traceback between them. */
const NEARBY_LINES = 200;
/** As PyTorch, NumPy, Slurm, Kubernetes and the kernel say it. */
const HOST_OOM =
  /DefaultCPUAllocator: (can't|not enough)|ArrayMemoryError: Unable|Detected \d+ oom.kill|Reason:\s+OOMKilled|ut of memory: Killed process/;
/** Such words may span two chunks. */
const HOST_OOM_LENGTH = 100;
const SIZES = ['requestedBytes', 'freeBytes', 'allocatedBytes', 'cachedBytes'] as const;

interface Printed {
  message: OomMessage;
  line: number;
}

/** Where both give a figure, it is the same but for rounding. */
function agree(a: OomMessage, b: OomMessage): boolean {
  const differ = (x = NaN, y = NaN, share = 0): boolean => Math.abs(x - y) > share * x;
  const share = (key: string): number => (key === 'requestedBytes' ? 0.01 : 0);
  return !differ(a.ordinal, b.ordinal) && !SIZES.some((key) => differ(a[key], b[key], share(key)));
}

function isSameFailure(earlier: Printed, later: Printed): boolean {
  const [a, b] = [earlier.message, later.message];
  if (!agree(a, b)) return false;
  const isAlike = a.framework === b.framework;
  if (later.line - earlier.line <= NEARBY_LINES) return isAlike || Boolean(a.isGeneric ?? b.isGeneric);
  // A launcher repeats the error at the end, and a pool lists all its blocks between its warning and the error.
  return (
    a.requestedBytes !== undefined && b.requestedBytes !== undefined && (isAlike || a.isGeneric === true)
  );
}

export async function explainLog(chunks: AsyncIterable<string> | Iterable<string>): Promise<Findings> {
  const failures: Printed[] = [];
  let omittedOoms = 0;
  let pending: Printed | undefined;
  // A message is whole only once the next has begun.
  const settle = (next?: Printed): void => {
    const printed = pending;
    pending = next;
    if (!printed) return;
    const same = failures.findLast((earlier) => isSameFailure(earlier, printed));
    if (same) Object.assign(same, printed, { message: mergeMessages(same.message, printed.message) });
    else if (failures.push(printed) > MAX_OOMS) omittedOoms += failures.splice(-2, 1).length;
  };
  let tail = '';
  let hostRanOut = false;
  const scanner = new OomScanner((message, line) => settle({ message, line }));
  for await (const chunk of chunks) {
    scanner.write(chunk);
    hostRanOut ||= HOST_OOM.test(tail + chunk);
    tail = (tail + chunk).slice(-HOST_OOM_LENGTH);
  }
  scanner.end();
  settle();
  const ooms = failures.map(({ message }) => ({
    message,
    gpu: message.ordinal?.toString(),
    verdict: judgeOom({ message }),
  }));
  return { ooms, omittedOoms, hostRanOut };
}
