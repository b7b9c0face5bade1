// Two ways to start the command: through the addon, or as well as Node can.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { getSystemErrorName } from 'node:util';
import { attempt } from '../../system/errors.ts';
import { inheritance } from './inheritance.ts';
import type { SystemCalls } from './system.ts';

type ChildStream = number | 'pipe';

export interface Child {
  pid: number;
  /** Node's pipes, where they were asked for. */
  sockets: (Readable | null)[];
  kill(signal: NodeJS.Signals): void;
  ended: Promise<{ code: number } | { signal: number }>;
}

function startExactly(
  command: string[],
  addedVariables: Record<string, string>,
  [stdout, stderr]: [number, number],
  system: SystemCalls,
): Child {
  const pid = system.spawn(inheritance(command, addedVariables), stdout, stderr);
  if (pid < 0) throw Object.assign(new Error(), { errno: pid, code: getSystemErrorName(pid) });
  let isAlive = true;
  const ended: Child['ended'] = new Promise((resolve) => {
    const look = (): void => {
      const ending = system.reap(pid);
      if (!ending) return;
      isAlive = false;
      process.off('SIGCHLD', look);
      resolve(ending);
    };
    process.on('SIGCHLD', look);
    look();
  });
  return { pid, sockets: [], ended, kill: (signal) => isAlive && attempt(() => process.kill(pid, signal)) };
}

/** Rejects with the system's error if the command cannot be run. */
export async function startChild(
  command: string[],
  addedVariables: Record<string, string>,
  [stdout, stderr]: [ChildStream, ChildStream],
  system: SystemCalls | undefined,
): Promise<Child> {
  if (system && stdout !== 'pipe' && stderr !== 'pipe')
    return startExactly(command, addedVariables, [stdout, stderr], system);
  const [program = '', ...args] = command;
  const child = spawn(program, args, {
    env: { ...process.env, ...addedVariables },
    stdio: [0, stdout, stderr],
  });
  if (child.pid === undefined) await once(child, 'spawn');
  child.on('error', () => {});
  return {
    pid: child.pid ?? 0,
    sockets: [child.stdout, child.stderr],
    kill: (signal) => child.kill(signal),
    ended: new Promise((resolve) =>
      child.once('exit', (code, name) =>
        resolve(name ? { signal: constants.signals[name] } : { code: code ?? 1 }),
      ),
    ),
  };
}
