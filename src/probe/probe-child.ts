// One probe as the operating system sees it: a process that is started, speaks in lines, and is ended.
import { spawn, type ChildProcess } from 'node:child_process';
import type { Socket } from 'node:net';
import { fileURLToPath } from 'node:url';
import { toProblem, type Problem } from '../model/problem.ts';
import { DIST } from '../system/dist.ts';
import { readText } from '../system/files.ts';
import { LineSplitter } from '../system/line-splitter.ts';
import { PROBE_FLAGS } from '../system/v8-flags.ts';
import { CHANNEL_FD, TASK_VARIABLE, type ProbeTask } from './protocol.ts';

const PROBE_PATH = fileURLToPath(new URL('probe.cjs', DIST));
/** Killing a driver's client has frozen GPUs, so it first gets the chance to shut down. */
const KILL_AFTER_MS = 1000;
const ABANDON_AFTER_MS = 2000;

export interface ChildListener {
  onLine(line: string): void;
  /** Comes after the last line, with a signal's name or `exit code N`. */
  onEnded(how: string): void;
  onNotStarted(problem: Problem): void;
}

function spawnProbe(task: ProbeTask, trackerFile: number | undefined): ChildProcess {
  // The probe makes no connection, and an agent meant for the daemon would only weigh it down.
  const env = {
    ...process.env,
    NODE_OPTIONS: '',
    NODE_EXTRA_CA_CERTS: '',
    [TASK_VARIABLE]: JSON.stringify({ ...task, hasTrackerFile: trackerFile !== undefined }),
  };
  // Detached, so that a terminal's Ctrl-C reaches the daemon alone.
  return spawn(process.execPath, [...PROBE_FLAGS, PROBE_PATH], {
    env,
    stdio: ['ignore', 'ignore', 'ignore', 'pipe', trackerFile ?? 'ignore'],
    detached: true,
  });
}

export class ProbeChild {
  /** Resolves when the process is really gone, which for one stuck in the kernel may be never. */
  readonly exited: Promise<void>;
  private child: ChildProcess | undefined;
  private ended: Promise<void> | undefined;

  constructor(task: ProbeTask, trackerFile: number | undefined, listener: ChildListener) {
    // spawn emits some errors and throws others, such as ENOMEM. Both reject.
    this.exited = new Promise<void>((resolve, reject) => {
      this.child = spawnProbe(task, trackerFile)
        .on('exit', () => resolve())
        .on('error', reject)
        .on('close', (code, signal) => listener.onEnded(signal ?? `exit code ${code}`));
    }).catch((error: unknown) =>
      listener.onNotStarted({
        code: 'probe_failed',
        cause: `cannot start the probe: ${toProblem(error).cause}`,
        cure: 'Check the limits on memory, processes and open files',
      }),
    );
    const lines = new LineSplitter();
    this.channel?.setEncoding('utf8').on('data', (chunk: string) => {
      for (const line of lines.split(chunk)) listener.onLine(line);
    });
    this.channel?.on('error', () => {});
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** By SIGSTOP, which is no fault of a card. */
  get isSuspended(): boolean {
    return /^State:\s+T/m.test(readText(`/proc/${this.pid}/status`) ?? '');
  }

  /** Resolves when the process is gone, or has been given up on. */
  end(): Promise<void> {
    this.ended ??= new Promise<void>((resolve) => {
      this.signal('SIGTERM');
      this.signal('SIGCONT');
      let timer = setTimeout(() => {
        this.signal('SIGKILL');
        timer = setTimeout(resolve, ABANDON_AFTER_MS - KILL_AFTER_MS);
      }, KILL_AFTER_MS);
      void this.exited.then(() => {
        clearTimeout(timer);
        resolve();
      });
    }).then(() => {
      this.channel?.destroy();
      this.child?.unref();
    });
    return this.ended;
  }

  private signal(name: NodeJS.Signals): void {
    if (this.pid !== undefined) this.child?.kill(name);
  }

  /** Missing when the process could not be started. */
  private get channel(): Socket | undefined {
    return (this.child?.stdio as unknown[] | undefined)?.[CHANNEL_FD] as Socket | undefined;
  }
}
