// The probe process: the only place where a driver is called.
import { writeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { optionalAddon } from '../system/addon.ts';
import type { Backend } from '../backends/backend.ts';
import { descriptorsOf } from '../backends/index.ts';
import { toProblem } from '../model/problem.ts';
import { mapTrackerFile, CallTracker } from './call-tracker.ts';
import { monotonicSeconds } from '../system/clock.ts';
import { collectIfDue } from './garbage.ts';
import { CARD_PREFIX, CHANNEL_FD, TASK_VARIABLE, type ProbeMessage, type ProbeTask } from './protocol.ts';
import { Sampler } from './sampler.ts';

/** Node and V8 clean up after themselves in tasks, which run only when the event loop does. */
const YIELD_EVERY_TURNS = 32;

const task = JSON.parse(process.env[TASK_VARIABLE] ?? '') as ProbeTask;
const sharedMemory = task.hasTrackerFile ? mapTrackerFile() : undefined;
const tracker = new CallTracker(sharedMemory);
const addon = optionalAddon();
let samples = 0;
let backend: Backend | undefined;

function exit(code: number): never {
  try {
    backend?.close?.();
  } finally {
    process.exit(code);
  }
}

function writeLine(line: string): void {
  try {
    const text = `${line}\n`;
    // Only a signal cuts a write short.
    for (let written = writeSync(CHANNEL_FD, text); written < Buffer.byteLength(text);)
      written += writeSync(CHANNEL_FD, Buffer.from(text), written);
  } catch {
    exit(0); // The daemon is gone.
  }
}

const send = (message: ProbeMessage): void => writeLine(JSON.stringify(message));

function announce(card: string): void {
  if (tracker.enter(card) || !sharedMemory || samples === 0) writeLine(CARD_PREFIX + card);
}

function fail(error: unknown): never {
  send({ failure: toProblem(error) });
  exit(1);
}

/** Outside the event loop, which saves a sixth of the probe's CPU. */
function blockUntil(time: number): void {
  if (addon?.awaitTermination(time)) exit(0);
}

async function sampleForever(sampler: Sampler): Promise<never> {
  const ticksPerSample = Math.max(1, Math.round(task.intervalSeconds / task.peakIntervalSeconds));
  const tickSeconds = task.intervalSeconds / ticksPerSample;
  const startedAt = monotonicSeconds();
  const timeOf = (tick: number): number => startedAt + tick * tickSeconds;
  // Ticks that a slow call ran over are dropped, never made up for.
  const comingTick = (): number => Math.ceil((monotonicSeconds() - startedAt) / tickSeconds);
  let nextSampleTick = 0;
  for (let tick = 0, turns = 1; ; turns++) {
    const isSample = tick >= nextSampleTick;
    if (isSample) {
      send({ sample: sampler.sample() });
      tracker.sampled();
      collectIfDue(++samples);
      nextSampleTick = (Math.floor(tick / ticksPerSample) + 1) * ticksPerSample;
    } else sampler.readPeaks();
    tick = Math.max(tick + 1, comingTick());
    if (!addon) await sleep(Math.ceil((timeOf(tick) - monotonicSeconds()) * 1000));
    else if (turns % YIELD_EVERY_TURNS === 0) await sleep(0);
    if (isSample && sharedMemory && tick < nextSampleTick) {
      sampler.watchPeaks({ from: timeOf(tick), step: tickSeconds, until: timeOf(nextSampleTick) }, tracker);
      tick = Math.min(comingTick(), nextSampleTick);
    }
    blockUntil(timeOf(tick));
  }
}

async function main(): Promise<never> {
  // Ends here if the daemon died before the kernel was asked to watch it.
  writeLine(CARD_PREFIX);
  backend = await descriptorsOf([task.backend])[0]!.open(task.options);
  const sampler = new Sampler(backend, task, announce, (named) => send({ named }));
  if (task.replayPast)
    for (const time of backend.replayPast?.() ?? []) send({ sample: sampler.sample(time) });
  return sampleForever(sampler);
}

// Only messages are reported, and a stack makes each missing kernel file expensive.
Error.stackTraceLimit = 0;
process.on('SIGUSR1', () => {}); // Node would open its debugger.
if (addon) blockUntil(0);
else process.on('SIGTERM', () => exit(0));
process.on('uncaughtException', fail);
// Without the addon, a probe ends at its next write to a dead daemon.
addon?.dieWithParent();
main().catch(fail);
