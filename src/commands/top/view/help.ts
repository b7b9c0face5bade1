import { wrap } from '../../../views/text-layout.ts';
import { selectedIndex, type TabContent, type ViewContext } from './state.ts';

const KEY_WIDTH = 16;
const HELP: [keys: string, meaning: string][] = [
  ['1-5  Tab  ← →', 'Change tab'],
  ['↑ ↓  j k', 'Choose a row. Also PgUp, PgDn, Home or g, End or G'],
  ['Enter', "Show the timeline of the chosen row's device"],
  ['s  S', 'Processes: sort by the next column; reverse'],
  ['/', 'Filter by pid, name, owner, gpu:4 or leak. Esc clears'],
  ['+  -', 'Timeline: zoom in and out, from 1 min to 24 h'],
  ['a', 'Events: hide or show jobs that start and end'],
  ['n', "Profiles: the process's next page of scopes"],
  ['c', 'Ask the chosen process to clean up, if its watchdog is on'],
  ['p  Space', 'Pause the view. Sampling goes on'],
  ['r', 'Refresh now'],
  ['t', "Change this view's thresholds. Alerts keep theirs"],
  ['e', 'Export CSV, JSON, PNG or HTML to the working folder'],
  ['d', 'Write a diagnosis for a bug report'],
  ['?  h', 'This help'],
  ['q  Ctrl-C', 'Quit. Ctrl-Z suspends, Ctrl-L redraws'],
  ['', ''],
  ['FULL', 'Used, as a share of used plus free. ╎ marks a threshold'],
  ['░ unattributed', 'In use, but by no listed process'],
  ['GROWTH', 'Sustained growth, or the measured rate while warming up'],
  ['OUTSIDE', "Not the allocator's: the GPU context, kernels and libraries"],
  ['RETAINED', "A scope's end less its start, summed over its calls"],
  ['keeps', 'Its latest calls kept memory. After 5 minutes that is a LEAK'],
  ['-', 'Unknown'],
];

export function help({ theme, width, height, state }: Omit<ViewContext, 'snapshot'>): TabContent {
  const lines = HELP.flatMap(([keys, meaning]) =>
    wrap(meaning, width - KEY_WIDTH - 1).map(
      (line, row) => ` ${theme.paint('cyan', (row === 0 ? keys : '').padEnd(KEY_WIDTH))}${line}`,
    ),
  );
  const keys = Array.from({ length: Math.max(1, lines.length - height + 1) }, (_, row) => String(row));
  return {
    lines: lines.slice(selectedIndex(keys, state.selected.help)),
    list: { name: 'help', keys, pageRows: height },
  };
}
