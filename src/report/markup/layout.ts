// What a page is made from, and which of its charts go where. The daemon and the browser both draw it from this.
import { deviceName } from '../../model/device.ts';
import { parseDuration } from '../../model/units.ts';
import type { Span } from '../../views/charts/chart.ts';
import type { IncidentStory } from '../incident-story.ts';
import {
  featuredOf,
  foremost,
  foremostAllocators,
  silenced,
  type DeviceReport,
  type DeviceAddress,
  type Report,
} from '../report.ts';
import { narrowed, zoomOf, type View } from '../view.ts';

export const MAX = {
  rows: 128,
  charts: 32,
  findings: 100,
  profiles: 32,
  allocators: 16,
  concerns: 6,
  accounts: 100,
};

export interface Choices {
  devices: Pick<DeviceReport, 'title' | 'place'>[];
  owners: string[];
}

export interface PageData {
  /** Only a file has no daemon to ask for another view. */
  kind: 'live' | 'report' | 'incident' | 'file';
  report: Report;
  choices: Choices;
  /** The way from the page to the daemon's `/`. */
  root?: string;
  /** The daemon's other routes, and the state of its backends. */
  routes?: string[];
  backends?: string[];
  /** How many bundles the daemon has. */
  incidents?: number;
  /** When the newest reading was taken. */
  sampleTime?: number;
  story?: IncidentStory;
}

/** What only the browser knows. */
interface Freshness {
  /** Why it could not ask the daemon. */
  failure?: string;
  isStale?: boolean;
  /** How long it has had the figures. */
  heldSeconds?: number;
}

export interface Page extends PageData, Freshness {
  view: View;
  isLive: boolean;
  /** The time that the charts show, unless they are zoomed. */
  span: Span;
  zoom?: Span;
  /** Of the heatmap. */
  rows: DeviceReport[];
  featured: DeviceReport[];
  others: DeviceReport[];
  allocators: DeviceReport[];
}

/** It stays the same from one refresh to the next. */
export function chartId({
  place,
  owner,
  title,
}: {
  place: DeviceAddress;
  owner?: string;
  title?: string;
}): string {
  const name = owner === undefined ? deviceName(place) : `${deviceName(place)}-${title}-${owner}`;
  return `device-${name.replace(/[^\w-]/g, (letter) => `_${letter.charCodeAt(0)}_`)}`;
}

/** Figures that are stale, like those of a daemon that does not answer, have no present. */
export function layOut(data: PageData, view: View, { failure, isStale, heldSeconds }: Freshness = {}): Page {
  const isLive = data.kind === 'live';
  const report = narrowed(data.report, view);
  if (isStale || (isLive && failure !== undefined)) {
    report.devices = report.devices.map((device) => silenced(device, 'no reading'));
    report.profiles = [];
  }
  const rows = foremost(report.devices, MAX.rows);
  const charted = foremost(rows, MAX.charts);
  const featured = featuredOf(charted);
  const { from, to } = report;
  return {
    ...data,
    report,
    view,
    failure,
    isStale,
    heldSeconds,
    isLive,
    span: { from: view.range ? Math.max(from, to - parseDuration(view.range)) : from, to },
    zoom: zoomOf(view, to),
    rows,
    featured,
    others: charted.filter((device) => !featured.includes(device)),
    allocators: foremostAllocators(report, MAX.allocators),
  };
}
