// A page that needs nothing else. Its words stand in the markup, and its script draws the charts and keeps it current.
import { safeHtml } from '../model/format.ts';
import { mapYielding } from '../system/map-yielding.ts';
import { readAsset } from './assets.ts';
import { pageBody } from './markup/body.ts';
import { layOut, MAX, type Choices, type PageData } from './markup/layout.ts';
import type { Markup } from './markup/markup.ts';
import { foremost, foremostAllocators, type DeviceReport, type Report } from './report.ts';
import { ownersOn, type View } from './view.ts';

/** The built files of page/. */
type PageAssets = Record<'script' | 'scriptHash' | 'style', string>;

/** A file has more allocators than it draws, for when it is narrowed. */
const KEPT_ALLOCATORS = 64;

let assets: Promise<PageAssets> | undefined;

/** Kept, so that a daemon whose files are upgraded goes on with the script that fits it. */
const pageAssets = (): Promise<PageAssets> =>
  (assets ??= readAsset('page.json').then(
    (json) => JSON.parse(String(json)) as PageAssets,
    (error) => {
      assets = undefined;
      throw error;
    },
  ));

/** What no view of the page draws keeps its words, and loses its figures. */
function trimmed(report: Report): Report {
  const keeping = (all: DeviceReport[], kept: DeviceReport[]): DeviceReport[] =>
    all.map((one) =>
      kept.includes(one) ? one : { ...one, bands: [], slices: [], holders: [], accounts: [] },
    );
  return {
    ...report,
    devices: keeping(report.devices, foremost(report.devices, MAX.rows)),
    allocators: keeping(report.allocators, foremostAllocators(report, KEPT_ALLOCATORS)),
  };
}

function choicesOf({ devices }: Report): Choices {
  const rows = foremost(devices, MAX.rows);
  return {
    devices: rows.map(({ title, place }) => ({ title, place })),
    owners: [...new Set(rows.flatMap(ownersOn))].sort(),
  };
}

/** What the script is given, at first and at each refresh. `build` tells it when it has been replaced. */
export async function pageJson(data: PageData): Promise<string> {
  const { scriptHash: build } = await pageAssets();
  const { report, ...page } = data;
  const { devices, allocators, ...rest } = trimmed(report);
  const json = (value: object): string => JSON.stringify(value).replaceAll('<', '\\u003c');
  const fields = (value: object): string => json(value).slice(1, -1);
  // The charts are nearly all of it.
  const list = async (charts: DeviceReport[]): Promise<string> =>
    `[${(await mapYielding(charts, json)).join()}]`;
  const charts = `"devices":${await list(devices)},"allocators":${await list(allocators)}`;
  return `{${fields({ ...page, build })},"report":{${fields(rest)},${charts}}}`;
}

export async function documentOf(title: string, body: Markup, data?: PageData): Promise<string> {
  const { script, scriptHash, style } = await pageAssets();
  const asks = data?.kind !== 'file' ? "; connect-src 'self'" : '';
  return `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'sha256-${scriptHash}'; style-src 'unsafe-inline'; img-src data:${asks}">
<meta name="viewport" content="width=device-width,initial-scale=1"><link rel="icon" href="data:,">
<title>${safeHtml(title)}</title><style>${style}</style></head>
<body><main>${body.text}</main><div id="tip" role="status" hidden></div>
<script type="application/json" id="data">${data ? await pageJson(data) : 'null'}</script>
<script>${script}</script></body></html>
`;
}

export function pageHtml(data: PageData, view: View): Promise<string> {
  const title = data.story ? data.story.lead.headline : 'GPU memory';
  return documentOf(`${title}: ${data.report.subject}`, pageBody(layOut(data, view)), data);
}

export const reportHtml = (report: Report): Promise<string> =>
  pageHtml({ kind: 'file', report, choices: choicesOf(report) }, {});
