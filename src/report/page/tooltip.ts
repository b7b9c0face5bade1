// Shows the figures under the cursor beside their chart, and never on it.
import type { DeviceReport } from '../report.ts';
import type { ChartFrame } from '../shapes.ts';
import { figuresAt } from './figures.ts';
import { morph } from './morph.ts';

const GAP = 4;
const tip = document.getElementById('tip') as HTMLElement;
let shownBy: object | undefined;

export function hideTooltip(plot: object): void {
  if (plot === shownBy) tip.hidden = true;
}

/** `clear` is the part of the window that stays uncovered, and where the cursor is in it. */
export function showTooltip(
  plot: object,
  device: DeviceReport,
  frame: ChartFrame,
  x: number,
  clear: { x: number; top: number; bottom: number },
): void {
  [shownBy, tip.hidden] = [plot, false];
  morph(tip, figuresAt(device, frame, x).text);
  const { clientWidth, clientHeight } = document.documentElement;
  const { offsetWidth: width, offsetHeight: height } = tip;
  const left = Math.max(GAP, Math.min(clear.x - width / 2, clientWidth - width - GAP));
  const isBelow = clientHeight - clear.bottom >= Math.min(height + GAP, clear.top);
  const top = isBelow ? clear.bottom + GAP : clear.top - height - GAP;
  tip.style.translate = `${left + scrollX}px ${top + scrollY}px`;
}
