// Builds dist/: the addon, and the bundles, which start faster and in less memory than loose modules.
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
  mkdirSync,
} from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { ADDON_PATH, buildAddon, HEADERS, ROOT } from './build-addon.js';
import { lazyBuiltins, lazyUnicode, leanPackages, fewerChunks } from './build-lazy.js';
import { buildReportAssets } from './build-report.js';
import { LAUNCHER } from './launcher.js';

const DIST = join(ROOT, 'dist');
const NOTICES = join(DIST, 'THIRD-PARTY-NOTICES.txt');
const PYTHON = join(DIST, 'python');
const PYTHON_SOURCES = ['clients/python/src', 'clients/python/inject'];
const HEADER_SOURCES = ['node_modules/node-addon-api', 'node_modules/node-api-headers/include'];
const force = process.argv.includes('--force');

/** @param {string} output @param {string[]} inputs @returns {boolean} */
function isOutdated(output, inputs) {
  if (force || !existsSync(output)) return true;
  const builtAt = statSync(output).mtimeMs;
  /** @type {(path: string) => boolean} */
  const changed = (path) => {
    const status = statSync(path);
    if (status.mtimeMs > builtAt) return true;
    return status.isDirectory() && readdirSync(path).some((name) => changed(join(path, name)));
  };
  return inputs.some((input) => changed(join(ROOT, input)));
}

/** The licences of the bundled packages. @param {string[]} inputs @returns {string} */
function notices(inputs) {
  const folders = inputs.flatMap((input) => /^[^:]*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []);
  const texts = [...new Set(folders)].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8'));
    const file = readdirSync(join(ROOT, folder)).find((entry) => /^licen[cs]e/i.test(entry));
    return `== ${name} ${version} (${license})\n\n${file ? readFileSync(join(ROOT, folder, file), 'utf8') : ''}`;
  });
  return texts.join('\n\n');
}

/**
 * The bundles find built files beside themselves, wherever they are moved.
 * @param {string} ownUrl An expression. @returns {import('esbuild').Plugin}
 */
const distBeside = (ownUrl) => ({
  name: 'dist-beside-bundles',
  setup: (bundler) =>
    bundler.onLoad({ filter: /src[\\/]system[\\/]dist\.ts$/ }, () => ({
      contents: `export const DIST = new URL('./', ${ownUrl});`,
    })),
});

/** @satisfies {import('esbuild').BuildOptions} */
const SHARED_OPTIONS = /** @type {const} */ ({
  absWorkingDir: ROOT,
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  define: { 'process.env.NODE_ENV': '"production"' },
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: 'none',
  metafile: true,
  write: false,
  logLevel: 'warning',
});

/** @returns {Promise<void>} */
async function bundle() {
  const commands = await build({
    ...SHARED_OPTIONS,
    entryPoints: { gpumem: 'src/commands/main.ts' },
    outdir: DIST,
    chunkNames: 'chunk-[name]-[hash]',
    splitting: true,
    format: 'esm',
    // Bundled CommonJS packages require Node's own modules.
    banner: { js: 'const require = process.getBuiltinModule;' },
    plugins: [distBeside('import.meta.url'), lazyBuiltins, lazyUnicode, leanPackages, fewerChunks],
  });
  // CommonJS, since the loader of ES modules alone takes half a MiB.
  const probe = await build({
    ...SHARED_OPTIONS,
    entryPoints: ['src/probe/main.ts'],
    outfile: join(DIST, 'probe.cjs'),
    format: 'cjs',
    plugins: [distBeside("require('node:url').pathToFileURL(__filename)"), lazyBuiltins],
  });
  const outputFiles = [...probe.outputFiles, ...commands.outputFiles];
  mkdirSync(DIST, { recursive: true });
  // By rename, because a running daemon may start a new probe at any moment.
  for (const { path, text } of outputFiles) {
    const contents = process.platform === 'linux' ? text.replace(/^#!.*\n/, () => LAUNCHER) : text;
    writeFileSync(`${path}.${process.pid}`, contents, { mode: path.endsWith('gpumem.js') ? 0o755 : 0o644 });
    renameSync(`${path}.${process.pid}`, path);
  }
  const current = new Set(outputFiles.map(({ path }) => path));
  for (const path of readdirSync(DIST).map((name) => join(DIST, name))) {
    if (path.endsWith('.js') && !current.has(path)) rmSync(path, { force: true });
  }
  const reportInputs = await buildReportAssets(join(DIST, 'report'));
  const inputs = Object.keys({ ...commands.metafile.inputs, ...probe.metafile.inputs });
  writeFileSync(NOTICES, notices([...inputs, ...reportInputs, ...HEADER_SOURCES]));
}

/** The Python client, for programs that have not installed it. @returns {void} */
function copyPython() {
  rmSync(PYTHON, { recursive: true, force: true });
  /** @type {(path: string) => boolean} */
  const filter = (path) => !/__pycache__|\.egg-info/.test(path);
  for (const source of PYTHON_SOURCES) cpSync(join(ROOT, source), PYTHON, { recursive: true, filter });
}

/** @returns {void} */
function copyHeaders() {
  rmSync(HEADERS, { recursive: true, force: true });
  for (const folder of HEADER_SOURCES.map((source) => join(ROOT, source))) {
    const names = readdirSync(folder).filter((name) => name.endsWith('.h'));
    for (const name of names) cpSync(join(folder, name), join(HEADERS, name));
  }
}

try {
  if (isOutdated(HEADERS, HEADER_SOURCES)) copyHeaders();
  if (isOutdated(PYTHON, PYTHON_SOURCES)) copyPython();
  if (process.platform === 'linux' && isOutdated(ADDON_PATH, ['native', 'scripts/build-addon.js']))
    buildAddon();
  if (
    isOutdated(
      NOTICES,
      [
        'src',
        'package.json',
        'package-lock.json',
        'scripts/build.js',
        'scripts/build-lazy.js',
        'scripts/build-report.js',
        'scripts/launcher.js',
      ].filter((input) => existsSync(join(ROOT, input))),
    )
  )
    await bundle();
} catch (error) {
  console.error(`gpumem: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 1;
}
