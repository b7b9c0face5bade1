import assert from 'node:assert/strict';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import fc from 'fast-check';
import { analysisText } from '../../src/commands/analyze/text.ts';
import { recordRoutes } from '../../src/daemon/record-routes.ts';
import { ProblemError } from '../../src/model/problem.ts';
import { IncidentStore } from '../../src/records/incident-store.ts';
import { PART_SCHEMAS } from '../../src/records/read-bundle.ts';
import { replayLog } from '../../src/replay/replay.ts';
import { logReport } from '../../src/report/from-log.ts';
import { renderReport } from '../../src/report/render.ts';
import { resolveReplayFlags } from '../../src/commands/input-flags.ts';
import { ROOT, tempFolder } from '../support/common.js';

const ID = '20250101T000000Z-leak-gpu0';
const VALUES = [undefined, null, 'text', 7, true, [], {}];
const typeOf = (value) => (value === null ? 'null' : Array.isArray(value) ? 'list' : typeof value);

/** The path of every value, with only the first item of a list. */
const pathsIn = (value) =>
  Object.keys(typeof value === 'object' ? (value ?? {}) : {})
    .slice(0, Array.isArray(value) ? 1 : undefined)
    .flatMap((key) => [[key], ...pathsIn(value[key]).map((rest) => [key, ...rest])]);

async function copyOf(t, fixture) {
  const store = new IncidentStore(tempFolder(t), {});
  const folder = join(store.folder, ID);
  cpSync(join(ROOT, 'test/promises/fixtures/format-1', fixture), folder, { recursive: true });
  const choice = { ...(await resolveReplayFlags({})), names: [] };
  const route = recordRoutes({}, store)['/api/v1/incidents/*'];
  const refusal = (error) => (error instanceof ProblemError ? error.message : Promise.reject(error));
  const analyze = async () =>
    void analysisText(await replayLog(folder, choice.input, choice.options), 600, (_, text) => text);
  const report = async () => void (await renderReport((await logReport(folder, choice)).report, 'svg'));
  return {
    folder,
    /** What analyze, report and the route each say while the file has this content: nothing if it opens. */
    async refusals(name, content) {
      const [path, original] = [join(folder, name), readFileSync(join(folder, name))];
      if (content === undefined) rmSync(path);
      else writeFileSync(path, content);
      try {
        const { status, body } = await route(new URL(`http://gpumem/api/v1/incidents/${ID}/${name}`));
        return [await analyze().catch(refusal), await report().catch(refusal), status && body.trimEnd()];
      } finally {
        writeFileSync(path, original);
      }
    },
  };
}

for (const fixture of ['incident', 'diagnosis']) {
  const names = Object.keys(PART_SCHEMAS).filter(
    (name) => fixture === 'diagnosis' || name !== 'findings.json',
  );

  test(`${fixture}: a wrong type is refused in one line, and a missing field is too, or is not needed`, async (t) => {
    const { folder, refusals } = await copyOf(t, fixture);
    const read = (name) => JSON.parse(readFileSync(join(folder, name), 'utf8'));
    // Of a diagnosis, only the findings are read back.
    const places = names.flatMap((name) =>
      pathsIn(read(name))
        .filter(([key]) => name !== 'findings.json' || key === 'findings')
        .map((path) => [name, path]),
    );
    const damage = fc.asyncProperty(
      fc.constantFrom(...places),
      fc.constantFrom(...VALUES),
      async ([name, path], value) => {
        const content = read(name);
        const [parent, key] = [path.slice(0, -1).reduce((inner, step) => inner[step], content), path.at(-1)];
        const takesEither = /^(low|high)_bytes$/.test(path.at(-2))
          ? [null, 7]
          : key === 'value'
            ? ['text', 7]
            : [];
        fc.pre(typeOf(value) !== typeOf(parent[key]) && !takesEither.includes(value));
        parent[key] = value;
        const lines = await refusals(name, JSON.stringify(content));
        if ((value ?? undefined) === undefined && lines.every((line) => !line)) return;
        for (const line of lines)
          assert.match(String(line), new RegExp(`^.*its ${name} cannot be used: .+$`));
      },
    );
    await fc.assert(damage, { seed: 11, numRuns: 150, endOnFailure: true });
  });

  test(`${fixture}: a file that is gone, cut off or no object is refused in one line`, async (t) => {
    const { refusals } = await copyOf(t, fixture);
    for (const name of names)
      for (const content of [undefined, '', '{\n"devices": [\n', 'null', '[]'])
        for (const line of await refusals(name, content))
          assert.match(line, new RegExp(`^.*(its|no) ${name}.+$`));
  });

  test(`${fixture}: the fields and kinds of a newer gpumem are let through`, async (t) => {
    const { folder, refusals } = await copyOf(t, fixture);
    for (const name of names) {
      const text = readFileSync(join(folder, name), 'utf8');
      for (const kind of ['alert', 'event', 'kind']) {
        const newer = text
          .replace(new RegExp(`("${kind}": ?)"\\w+"`, 'g'), '$1"later_kind"')
          .replace(/\{(?=\s*")/g, '{"later":[1],');
        assert.deepEqual(await refusals(name, newer), [undefined, undefined, undefined], `${name} ${kind}`);
      }
    }
  });
}

test('a bundle that an editor saved with a byte order mark opens', async (t) => {
  const { folder, refusals } = await copyOf(t, 'incident');
  const text = `\ufeff${readFileSync(join(folder, 'manifest.json'), 'utf8')}`;
  for (const encoding of ['utf8', 'utf16le'])
    assert.deepEqual(await refusals('manifest.json', Buffer.from(text, encoding)), [
      undefined,
      undefined,
      undefined,
    ]);
});
