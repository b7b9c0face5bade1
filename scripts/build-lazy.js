// esbuild plugins that put off work which an import would do at every start.
// Each figure is a daemon's private memory at its first scrape, on Node 26.
import { isBuiltin } from 'node:module';
import { join, relative } from 'node:path';
import { ROOT } from './build-addon.js';

/**
 * An `import` of one of Node's modules runs all its lazy getters: node:http alone then loads a whole HTTP client.
 * This saves 4 MiB. esbuild's copy of an object's own properties runs some too, so here they are only inherited.
 * @type {import('esbuild').Plugin}
 */
export const lazyBuiltins = {
  name: 'lazy-builtins',
  setup(bundler) {
    bundler.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      isBuiltin(path) && kind === 'import-statement' ? { path, namespace: 'builtin' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'builtin' }, ({ path }) => ({
      contents: `const real = process.getBuiltinModule('${path}');
        module.exports = typeof real === 'object' && real !== process ? Object.create(real) : real;`,
    }));
  },
};

/** The default export of each, given `real()`, which loads the package. */
const LAZY_EXPORTS = {
  'string-width': `(text, options) =>
    typeof text === 'string' && /^[ -~]*$/.test(text) ? text.length : real()(text, options)`,
  'cli-truncate': '(...args) => real()(...args)',
};

/**
 * These load Unicode's tables when they are imported, and yargs needs string-width too. Plain ASCII that fits needs none.
 * This saves 3 MiB.
 * @type {import('esbuild').Plugin}
 */
export const lazyUnicode = {
  name: 'lazy-unicode',
  setup(bundler) {
    for (const [name, code] of Object.entries(LAZY_EXPORTS)) {
      // By the importer's folder, because packages ask for different versions.
      bundler.onResolve({ filter: new RegExp(`^${name}$`) }, async ({ path, kind, resolveDir }) => {
        if (kind !== 'import-statement') return undefined;
        const real = await bundler.resolve(path, { kind: 'require-call', resolveDir });
        return { path: relative(ROOT, real.path), namespace: name };
      });
      bundler.onLoad({ filter: /./, namespace: name }, ({ path }) => ({
        contents: `const real = () => require(${JSON.stringify(`./${path}`)}).default; export default ${code};`,
        resolveDir: ROOT,
      }));
    }
  },
};

/**
 * These packages load parts that gpumem never calls, and through them OpenTelemetry's API and node:https.
 * Leaving them out saves 2 MiB.
 * @type {import('esbuild').Plugin}
 */
export const leanPackages = {
  name: 'lean-packages',
  setup(bundler) {
    const unused =
      /prom-client.lib.(defaultMetrics|pushgateway|summary|cluster|counter|gauge|histogram)\.js$|pino.lib.transport\.js$/;
    bundler.onLoad({ filter: unused }, () => ({ contents: '' }));
  },
};

/**
 * esbuild makes a chunk for each set of entries that share some code, and Node takes 11 KiB for each. Here every
 * entry shares the pipeline, which most commands load anyway, so a daemon loads half as many. This saves 0.5 MiB.
 * @type {import('esbuild').Plugin}
 */
export const fewerChunks = {
  name: 'fewer-chunks',
  setup(bundler) {
    bundler.onResolve({ filter: /^\..*\.ts$/ }, ({ path, kind, resolveDir }) =>
      kind === 'dynamic-import'
        ? { path: relative(ROOT, join(resolveDir, path)), namespace: 'entry' }
        : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'entry' }, ({ path }) => ({
      contents: `import './src/pipeline/pipeline.ts'; export * from ${JSON.stringify(`./${path}`)};`,
      resolveDir: ROOT,
    }));
  },
};
