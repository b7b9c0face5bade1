// What the view shows: the data that it is given, and what the keys have set.
import type { DeviceEvent, Worded } from '../../../model/alert.ts';
import type { Problem } from '../../../model/problem.ts';
import type { ProcessSnapshot, Snapshot, Thresholds } from '../../../model/snapshot.ts';
import type { DeviceTimeline } from '../../../model/timeline.ts';
import type { Theme } from './theme.ts';
import type { Trends } from './trends.ts';

export const TABS = ['Overview', 'Processes', 'Timeline', 'Events', 'Profiles'] as const;
export const SORTS = ['MEMORY', 'PEAK', 'GROWTH', 'GPU', 'PID', 'NAME', 'OWNER'] as const;
export const RANGES = [60, 600, 3600, 8 * 3600, 24 * 3600] as const;
export const EXPORT_KEYS = { c: 'csv', j: 'json', p: 'png', h: 'html' } as const;

export type Tab = (typeof TABS)[number];
export type Sort = (typeof SORTS)[number];
export type ExportFormat = (typeof EXPORT_KEYS)[keyof typeof EXPORT_KEYS];

export interface ViewData {
  /** Absent before the first sample, and while the source is lost. */
  snapshot?: Snapshot;
  lost?: Problem;
  /** When the last snapshot came, by our clock. */
  receivedAt?: number;
  /** The daemon's address, if one is read. */
  url?: string;
  /** Oldest first. */
  events: Worded<DeviceEvent>[];
  history?: { rangeSeconds: number; devices: DeviceTimeline[] };
  trends: Trends;
}

export interface ViewState {
  tab: Tab;
  /** Each list's selected row, by its key, so that the selection stays with a row that moves. */
  selected: Partial<Record<'device' | 'process' | 'event' | 'profile' | 'help', string>>;
  sort: Sort;
  isReversed: boolean;
  filter: string;
  rangeSeconds: number;
  hidesJobs: boolean;
  /** Counts on, and wraps around the selected process's pages of scopes. */
  scopePage: number;
  isPaused: boolean;
  /** In place of the source's. */
  thresholds?: Thresholds;
  mode?: 'help' | 'filter' | 'thresholds' | 'export' | 'cleanup';
  /** The process that the question names. The rows may move before the answer comes. */
  cleanupOf?: ProcessSnapshot;
  /** What is being typed for the thresholds. */
  draft: string;
  status?: { text: string; isError?: boolean };
}

export const INITIAL_STATE: ViewState = {
  tab: 'Overview',
  selected: {},
  sort: 'MEMORY',
  isReversed: false,
  filter: '',
  rangeSeconds: 600,
  hidesJobs: false,
  scopePage: 0,
  isPaused: false,
  draft: '',
};

/** All that a tab draws from. The snapshot has the selected thresholds. */
export interface ViewContext extends ViewData {
  snapshot: Snapshot;
  state: ViewState;
  theme: Theme;
  width: number;
  height: number;
}

/** A drawn tab, and the list in it that the arrow keys move through. */
export interface TabContent {
  lines: string[];
  list?: { name: keyof ViewState['selected']; keys: string[]; pageRows: number };
  /** The key of the device that the selected row is about. */
  device?: string;
  /** The process that the selected row is about. */
  process?: ProcessSnapshot;
}

export const selectedIndex = (keys: string[], key = ''): number => Math.max(0, keys.indexOf(key));
