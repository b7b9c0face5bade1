// npm run test:sanitizers [-- FILTER]: the tests that reach native/, under AddressSanitizer and UBSan.
// It all happens in a copy of the tree, so dist/ never holds a sanitized addon.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ROOT } from '../support/common.js';
import { runContained, scratchFolder } from '../support/contained.js';

const TESTS = [
  ...['backends/nvml.test', 'backends/nvml-daemon', 'backends/mig-daemon'],
  ...['backends/amd-cards', 'backends/amd-daemon', 'probe/driver-faults', 'probe/probe-faults'],
  ...['probe/between-samples', 'cli/run.test', 'cli/run-terminal', 'clients/identity'],
];
const COPIED = ['dist', 'native', 'scripts', 'src', 'test', 'package.json', 'tsconfig.json'];
// GCC's UBSan ignores log_path beside ASan, so it traps, and ASan reports the trap with its stack.
const FLAGS = '-g -fno-omit-frame-pointer -fsanitize=address,undefined,float-cast-overflow';
const TRAP = '-fsanitize-undefined-trap-on-error';
const LIMIT_SECONDS = 1200;

const copy = scratchFolder(tmpdir());
const [tools, reports, temporary] = ['test/sanitizers', 'reports', 'tmp'].map((name) => join(copy, name));
for (const name of COPIED) cpSync(join(ROOT, name), join(copy, name), { recursive: true });
symlinkSync(join(ROOT, 'node_modules'), join(copy, 'node_modules'));
for (const folder of [reports, temporary]) mkdirSync(folder);
// Some tests run as other users.
chmodSync(copy, 0o755);
for (const folder of [reports, temporary]) chmodSync(folder, 0o1777);

function script(name, command) {
  writeFileSync(join(tools, name), `#!/bin/sh\n${command} "$@"\n`, { mode: 0o755 });
  return join(tools, name);
}

// Reports go to files, because a probe has no stderr. Node itself frees little at its exit.
const options = `log_path=${reports}/report:detect_leaks=0:handle_sigill=1:handle_sigtrap=1`;
const runtime = String(execFileSync('g++', ['-print-file-name=libasan.so'])).trim();
const node = script(
  'node',
  `LD_PRELOAD="${runtime} $LD_PRELOAD" ASAN_OPTIONS='${options}' ` +
    // Without the flag, Node takes SIGSEGV for itself.
    `exec '${process.execPath}' --disable-wasm-trap-handler --require '${tools}/node-hook.cjs'`,
);
const env = {
  // Sanitized programs compute far more than they wait.
  GPUMEM_TEST_JOBS: '2',
  ...process.env,
  TMPDIR: temporary,
  CXX: script('c++', `exec g++ ${FLAGS} ${TRAP}`),
  // The fake driver's writes show whether the addon's buffers are large enough.
  CC: script('cc', `case "$*" in *libnvidia-ml*) set -- -g -fsanitize=address "$@" ;; esac\nexec gcc`),
};
const run = (command, args) => runContained(command, args, { cwd: copy, env, limitSeconds: LIMIT_SECONDS });
const build = "import { buildAddon } from './scripts/build-addon.js'; buildAddon();";
const filters = process.argv.length > 2 ? process.argv.slice(2) : TESTS;
const hasPassed =
  (await run(process.execPath, ['--input-type=module', '-e', build])) &&
  (await run(node, ['scripts/test.js', ...filters]));

const found = readdirSync(reports);
for (const name of found.slice(0, 3)) console.error(readFileSync(join(reports, name), 'utf8'));
console.log(`${found.length} sanitizer reports, and the tests ${hasPassed ? 'passed' : 'FAILED'}`);
process.exitCode = hasPassed && found.length === 0 ? 0 : 1;
