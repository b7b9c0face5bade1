// Whether the command leaked, and what could not be judged.
import { isResident, type LeakSite } from '../../model/client.ts';
import type { DeviceEvent, Worded } from '../../model/alert.ts';
import {
  needsJudging,
  type AllocatorSummary,
  type Program,
  type RunReport,
  type WatchedProcess,
} from './result.ts';

export interface FoundLeak {
  program: Program;
  allocator: AllocatorSummary;
  leak: LeakSite;
}

export interface LeakVerdict {
  /** By the Python client, fastest first. */
  sites: FoundLeak[];
  /** From outside, where no client has the last word. */
  alerts: Worded<DeviceEvent>[];
  leaked: boolean;
  judged: boolean;
  /** Those that took too few steps, and those with no steps that were not watched for long enough. */
  unjudged: (Pick<Program, 'pid' | 'name'> & Partial<Program>)[];
}

const isHelper = ({ role }: Program): boolean => role === 'launcher' || role === 'dataloader';

export function judgeLeaks({ programs, watched, firedLeaks, lostReports, gaps }: RunReport): LeakVerdict {
  const sites = programs
    .flatMap((program) =>
      program.allocators.flatMap((allocator) =>
        (allocator.last.leaks ?? []).map((leak) => ({ program, allocator, leak })),
      ),
    )
    .sort((a, b) => b.leak.bytesPerStep - a.leak.bytesPerStep);
  const programOf = (pid?: number): Program | undefined => programs.find((one) => one.pid === pid);
  // A client sees what an allocator freed in the end, as after an epoch's outputs.
  const alerts = firedLeaks.filter(({ evidence: { pid, outsideAllocator } }) => {
    const program = programOf(pid);
    return outsideAllocator || !program?.judged || program.allocators.every(({ last }) => isResident(last));
  });
  const workers = programs.filter(needsJudging);
  const isOnlyWatched = ({ pid }: WatchedProcess): boolean => {
    const program = programOf(pid);
    return !program || !(needsJudging(program) || isHelper(program));
  };
  const others = watched.filter(isOnlyWatched);
  const onGpus = others.filter(({ isOnGpu }) => isOnGpu);
  // On the host every shell and pipe holds memory, so those count only where there is nothing else.
  const fromOutside = onGpus.length > 0 || workers.length > 0 ? onGpus : others;
  const isWatchedEnough = (pid: number): boolean =>
    gaps.length === 0 && watched.some((one) => one.pid === pid && one.judged);
  const unjudged = [
    ...workers.filter(({ pid, judged, steps }) => !judged && (steps > 0 || !isWatchedEnough(pid))),
    ...fromOutside
      .filter(({ pid }) => !isWatchedEnough(pid))
      .map(({ pid, name }) => programOf(pid) ?? { pid, name }),
  ];
  return {
    sites,
    alerts,
    leaked: sites.length + alerts.length > 0,
    judged: workers.length + fromOutside.length > 0 && unjudged.length === 0 && lostReports === 0,
    unjudged,
  };
}
