import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { Linter } from 'eslint';
import { oneWayImports } from '../../scripts/layers.js';
import { ROOT } from '../support/common.js';

const config = {
  files: ['**/*.ts'],
  plugins: { layers: { rules: { oneWayImports } } },
  rules: { 'layers/oneWayImports': 'error' },
};

for (const [file, imported, refusal] of [
  ['pipeline/a.ts', '../model/b.ts'],
  ['commands/serve/a.ts', '../../daemon/b.ts'],
  ['commands/parse.ts', './top/command.ts'],
  ['model/a.ts', '../pipeline/b.ts', /may not import pipeline/],
  ['records/a.ts', 'node:fs'],
  ['analysis/a.ts', 'node:fs/promises', /does no I\/O/],
  ['probe/a.ts', '../server/b.ts', /may not import server/],
  ['commands/run/a.ts', '../top/b.ts', /Only parse.ts imports a command/],
  ['commands/run/a.ts', '../../daemon/b.ts', /Only serve imports daemon/],
]) {
  test(`lint ${refusal ? 'refuses' : 'allows'} ${imported} in ${file}`, () => {
    for (const code of [`import '${imported}';`, `import('${imported}');`, `export * from '${imported}';`]) {
      const messages = new Linter({ cwd: ROOT }).verify(code, config, join(ROOT, 'src', file));
      assert.match(messages.map(({ message }) => message).join(), refusal ?? /^$/, code);
    }
  });
}

test('lint refuses an import that it cannot follow', () => {
  const messages = new Linter({ cwd: ROOT }).verify(
    'import(`../b.ts`);',
    config,
    join(ROOT, 'src/model/a.ts'),
  );
  assert.match(messages[0].message, /plain string/);
});
