// Follows a file. Looking at it four times a second would cost half as much CPU as all the sampling.
import { watch, type FSWatcher } from 'node:fs';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { monotonicSeconds } from './clock.ts';
import { attempt } from './errors.ts';

/** For a folder that is busy, or does not exist yet. */
const SHORTEST_WAIT_MS = 250;

/**
 * Yields what `look` finds: at once, whenever the file may have changed, and after `longestWaitMs`. The kernel
 * reports no change that is made on another host, behind a link or under a new mount.
 */
export async function* watchFile<T>(
  path: string,
  look: (path: string) => Promise<T>,
  signal: AbortSignal,
  longestWaitMs = 5000,
): AsyncGenerator<T> {
  let watcher: FSWatcher | undefined;
  let wake: (() => void) | undefined;
  // Each watch serves once, since the change may be that the folder was replaced.
  const onChange = (): void => {
    watcher?.close();
    watcher = undefined;
    wake?.();
  };
  for (;;) {
    watcher ??= attempt(() => watch(dirname(path), { persistent: false }, onChange).on('error', onChange));
    const found = await look(path);
    if (signal.aborted) return onChange();
    yield found;
    const waitedFrom = monotonicSeconds();
    if (watcher) await new Promise<void>((resolve) => setTimeout((wake = resolve), longestWaitMs).unref());
    const leftMs = SHORTEST_WAIT_MS - 1000 * (monotonicSeconds() - waitedFrom);
    if (leftMs > 0) await sleep(leftMs);
  }
}
