// The lint rule that makes imports in src/ run one way.
import { dirname, join, relative, resolve, sep } from 'node:path';
import { ROOT } from './build-addon.js';

/** The folders of src/. Each may import only those in the rows below its own. */
const LAYERS = [
  ['commands'],
  ['daemon'],
  ['diagnosis'],
  ['report'],
  ['sources'],
  ['replay'],
  ['pipeline'],
  ['probe', 'server'],
  ['settings'],
  ['backends', 'owners', 'analysis', 'metrics', 'records', 'views'],
  ['system'],
  ['model'],
];
const WITHOUT_IO = ['analysis', 'views', 'model'];

/** @param {string} path @returns {{ folder: string, row: number, command?: string, file?: string }} */
function locate(path) {
  const [folder = '', ...rest] = relative(join(ROOT, 'src'), path).split(sep);
  const row = LAYERS.findIndex((folders) => folders.includes(folder));
  const command = folder === 'commands' && rest.length > 1 ? rest[0] : undefined;
  return { folder, row, command, file: rest.at(-1) };
}

/** @param {string} importer @param {string} imported @returns {string | undefined} */
function forbiddenImport(importer, imported) {
  const [from, to] = [locate(importer), locate(imported)];
  if (to.folder === '..') return undefined;
  if (from.row < 0 || to.row < 0) return 'Each folder of src/ needs a row in scripts/layers.js';
  if (to.command && to.command !== from.command && (from.command || from.file !== 'parse.ts'))
    return `Only parse.ts imports a command. Move what ${to.command} shares to a folder below`;
  if (to.folder === from.folder) return undefined;
  if (to.folder === 'daemon' && from.command !== 'serve') return 'Only serve imports daemon/';
  if (to.folder === 'system' && WITHOUT_IO.includes(from.folder)) return `${from.folder}/ does no I/O`;
  return to.row > from.row ? undefined : `${from.folder}/ may not import ${to.folder}/`;
}

/** @type {import('eslint').Rule.RuleModule} */
export const oneWayImports = {
  create: (context) => ({
    ':matches(ImportDeclaration, ImportExpression, TSImportType, ExportAllDeclaration, ExportNamedDeclaration[source]) Literal[value=/^\\./]':
      /** @param {import("eslint").Rule.Node & { value: unknown }} node */
      (node) => {
        const imported = resolve(dirname(context.filename), String(node.value));
        const message = forbiddenImport(context.filename, imported);
        if (message) context.report({ node, message });
      },
    'ImportExpression > TemplateLiteral': (/** @type {import("eslint").Rule.Node} */ node) =>
      context.report({ node, message: 'Import a plain string, so that its layer can be checked' }),
    ':matches(ImportDeclaration, ImportExpression, ExportAllDeclaration) > Literal[value=/^(node:)?(fs|net|https?|child_process)\\b/]':
      (/** @type {import("eslint").Rule.Node} */ node) => {
        const { folder } = locate(context.filename);
        if (WITHOUT_IO.includes(folder)) context.report({ node, message: `${folder}/ does no I/O` });
      },
  }),
};
