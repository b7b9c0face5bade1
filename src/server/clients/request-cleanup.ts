// Asks the daemon to pass a clean-up on to one of its clients.
import { connect } from 'node:net';
import { ProblemError, toProblem } from '../../model/problem.ts';
import { LineSplitter } from '../../system/line-splitter.ts';
import { checkLineLength, encode } from './wire.ts';

const TIMEOUT_MS = 10_000;

/** Resolves to the daemon's message. It names a process, so it is outside text. */
export async function requestCleanup(socketPath: string, pid: number, aggressive: boolean): Promise<string> {
  const socket = connect(socketPath).setEncoding('utf8');
  const deadline = setTimeout(() => socket.destroy(new Error('no answer in time')), TIMEOUT_MS);
  const lines = new LineSplitter(checkLineLength);
  socket.write(encode('cleanup_request', { pid, aggressive }));
  try {
    for await (const chunk of socket) {
      for (const line of lines.split(chunk as string)) {
        const { type, ok, message } = JSON.parse(line) as Record<string, unknown>;
        if (type === 'answer' && ok === true) return String(message);
        if (type === 'answer' || type === 'error') throw new ProblemError(String(message));
      }
    }
    throw new Error('it hung up');
  } catch (error) {
    if (error instanceof ProblemError) throw error;
    const reason = (error as NodeJS.ErrnoException).code ?? toProblem(error).cause;
    throw new ProblemError(
      `cannot ask the daemon at ${socketPath} (${reason})`,
      "A clean-up can be asked only on the daemon's machine, where its socket is",
    );
  } finally {
    clearTimeout(deadline);
    socket.destroy();
  }
}
