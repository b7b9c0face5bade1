// npm run soak: runs each part in a process and a folder of its own. docs/soak.md gives the method.
import { existsSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { parseArgs } from 'node:util';
import { ROOT } from '../support/common.js';
import { runContained, scratchFolder } from '../support/contained.js';

/** Default, least and most. Shorter runs would still be warming up when they are judged. */
const NUMBERS = {
  hours: [72, 2, 1000],
  pids: [1_000_000, 1000, 4_000_000],
  minutes: [20, 3, 600],
  scrapers: [50, 1, 200],
  kills: [100, 1, 10_000],
  seed: [1, 0, 2 ** 32],
};

/** The limits only end a part that is stuck. */
const PARTS = {
  churn: ({ hours, pids }) => ({
    limitSeconds: 120 + 60 * hours + pids / 200,
    // Its procfs is made of files, by the million.
    parent: existsSync('/dev/shm') ? '/dev/shm' : tmpdir(),
  }),
  faults: ({ minutes }) => ({ limitSeconds: 60 * minutes + 600, parent: tmpdir() }),
  probe: ({ hours }) => ({ limitSeconds: 120 + 60 * hours, parent: tmpdir() }),
  kills: ({ kills }) => ({ limitSeconds: 120 + 20 * kills, parent: tmpdir() }),
};

function readFlags() {
  const names = ['parts', ...Object.keys(NUMBERS)];
  const { values } = parseArgs({
    options: Object.fromEntries(names.map((name) => [name, { type: 'string' }])),
  });
  const flags = { parts: values.parts?.split(',') ?? Object.keys(PARTS) };
  if (!flags.parts.every((part) => Object.hasOwn(PARTS, part)))
    throw new Error(`--parts takes a comma list of ${Object.keys(PARTS).join(', ')}`);
  for (const [name, [usual, least, most]] of Object.entries(NUMBERS)) {
    flags[name] = Number(values[name] ?? usual);
    if (!Number.isInteger(flags[name]) || flags[name] < least || flags[name] > most)
      throw new Error(`--${name} takes a whole number from ${least} to ${most}`);
  }
  return flags;
}

let flags;
try {
  flags = readFlags();
} catch (error) {
  console.error(error.message.split('\n')[0]);
  process.exit(2);
}

console.log(`Node ${process.version}, ${cpus().length} x ${cpus()[0].model}, seed ${flags.seed}`);
for (const part of flags.parts) {
  const { limitSeconds, parent } = PARTS[part](flags);
  const args = ['--expose-gc', '--import', 'tsx', 'test/soak/part.js', part, JSON.stringify(flags)];
  const env = { ...process.env, TMPDIR: scratchFolder(parent) };
  const startedAt = performance.now();
  console.log(`\n${part}`);
  const isMet = await runContained(process.execPath, args, { cwd: ROOT, env, limitSeconds });
  console.log(
    `${part} ${isMet ? 'passed' : 'FAILED'} in ${Math.round((performance.now() - startedAt) / 1000)} s`,
  );
  if (!isMet) process.exitCode = 1;
}
