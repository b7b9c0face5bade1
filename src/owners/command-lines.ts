// Reading /proc/PID/cmdline takes the process's mmap lock, which one stuck in a GPU driver may hold for
// ever. So it is read on libuv's threads, and on only two of the four: DNS and gzip need the others.
import { open } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicSeconds } from '../system/clock.ts';

const MAX_CONCURRENT = 2;
const MAX_WAITING = 8192;
const MAX_BYTES = 4096;
const STUCK_AFTER_SECONDS = 0.5;

async function readHead(path: string): Promise<string> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(MAX_BYTES), 0, MAX_BYTES);
    // An argument that was cut short would give a wrong name.
    return buffer.toString('utf8', 0, bytesRead < MAX_BYTES ? bytesRead : buffer.lastIndexOf(0) + 1);
  } finally {
    await file.close();
  }
}

interface Request {
  path: string;
  answer: (commandLine: string) => void;
}

export class CommandLines {
  private waiting: Request[] = [];
  /** When each began. */
  private readonly running = new Map<Request, number>();

  /** An answer can be expected at once. */
  get isBusy(): boolean {
    return [...this.running.values()].some((since) => monotonicSeconds() - since < STUCK_AFTER_SECONDS);
  }

  /** False if too many wait already. A file that cannot be read is answered as empty. */
  ask(path: string, answer: Request['answer']): boolean {
    if (this.waiting.length >= MAX_WAITING) return false;
    this.waiting.push({ path, answer });
    if (this.running.size < MAX_CONCURRENT) void this.work();
    return true;
  }

  /** Resolves when every read has ended or is stuck. */
  async drain(): Promise<void> {
    while (this.isBusy) await sleep(10);
  }

  private async work(): Promise<void> {
    process.on('exit', this.leaveStuckReads);
    for (let request; (request = this.waiting.shift());) {
      this.running.set(request, monotonicSeconds());
      const commandLine = await readHead(request.path).catch(() => '');
      request.answer(commandLine);
      this.running.delete(request);
    }
    process.off('exit', this.leaveStuckReads);
  }

  /** Node's exit waits for libuv's threads, and only death by a signal does not. */
  private readonly leaveStuckReads = (exitCode: number): void => {
    if (![...this.running.values()].some((since) => monotonicSeconds() - since >= STUCK_AFTER_SECONDS))
      return;
    // systemd counts SIGTERM as a clean stop, and SIGKILL as a failure.
    process.removeAllListeners('SIGTERM');
    if (exitCode === 0) process.kill(process.pid, 'SIGTERM');
    process.kill(process.pid, 'SIGKILL');
    // The first process of a container is deaf to its own signals.
    process.abort();
  };
}
