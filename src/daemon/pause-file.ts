// --pause-file: the driver is let go while a file exists, so that it can be reset or upgraded.
import { stat } from 'node:fs/promises';
import type { Log } from '../model/log.ts';
import type { Pipeline } from '../pipeline/pipeline.ts';
import { watchFile } from '../system/file-watch.ts';

/** An error code means that it is unknown. */
const exists = (path: string): Promise<boolean | string> =>
  stat(path).then(
    () => true,
    ({ code = 'an unknown error' }: NodeJS.ErrnoException) => (code === 'ENOENT' ? false : code),
  );

/** Starts and pauses the pipeline, one step at a time, so that a file that flaps cannot cross the two. */
export async function followPauseFile(
  path: string,
  pipeline: Pick<Pipeline, 'start' | 'pause' | 'health'>,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  const isStuck = (): boolean => pipeline.health().some(({ stuckProbes }) => stuckProbes > 0);
  let state: 'new' | 'reading' | 'held' | 'paused' = 'new';
  let before: boolean | string = false;
  for await (const found of watchFile(path, exists, signal)) {
    if (typeof found === 'string' && found !== before) {
      log.warn(
        { path },
        `cannot tell whether the pause file ${path} exists (${found}). Check the path and the rights on its folders`,
      );
    }
    before = found;

    if (found === true && (state === 'new' || state === 'reading')) {
      await pipeline.pause();
      state = 'held';
      if (isStuck()) {
        log.error(
          { path },
          `${path} exists, but a stuck probe still holds the driver. See dmesg; the node may need a reboot`,
        );
      }
    } else if ((found === false && state !== 'reading') || state === 'new') {
      if (state !== 'new') log.info({ path }, `resuming: ${path} is gone`);
      pipeline.start();
      state = 'reading';
    }
    if (state === 'held' && !isStuck()) {
      log.info({ path }, `paused: the driver is released while ${path} exists`);
      state = 'paused';
    }
  }
}
