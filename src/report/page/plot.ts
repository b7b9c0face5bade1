// One uPlot, which gives the axes, the cursor and the selection. What lies inside the axes is our shapes.
import uPlot from 'uplot';
import { timeTicks, type Tick } from '../../views/charts/axes.ts';
import type { Span } from '../../views/charts/chart.ts';
import type { Page } from '../markup/layout.ts';
import type { DeviceReport } from '../report.ts';
import { LABEL_SIZE, runsOf, xOf, type ChartTheme, type ChartFrame, type Shape } from '../shapes.ts';
import { chartTheme } from './theme.ts';
import { hideTooltip, showTooltip } from './tooltip.ts';

export interface Zooming {
  zoomTo(span: Span | undefined): unknown;
  zoomBy(factor: number, time?: number): void;
}

export interface Drawing {
  page: Page;
  span: Span;
  /** They share the height. A timeline has one. */
  rows: DeviceReport[];
  height: number;
  left: number;
  /** Their values are pixels from the top. */
  ticks(frame: ChartFrame): Tick[];
  shapes(frame: ChartFrame): Shape[];
}

const [TIME_AXIS, RIGHT, LEAST_DRAG] = [26, 34, 5];
const NOWHERE = { left: -10, top: -10 };
const STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  PageUp: -10,
  PageDown: 10,
  Home: -Infinity,
  End: Infinity,
};
const ZOOMS: Record<string, number> = { '+': 0.5, '=': 0.5, '-': 2 };
const font = (): string => `${LABEL_SIZE}px system-ui, sans-serif`;
const within = (value: number, count: number): number => Math.max(0, Math.min(count - 1, value));

function paint({ ctx, bbox }: uPlot, shapes: Shape[], { ground }: ChartTheme): void {
  ctx.save();
  ctx.translate(bbox.left, bbox.top);
  ctx.scale(uPlot.pxRatio, uPlot.pxRatio);
  Object.assign(ctx, { font: font(), textBaseline: 'alphabetic', lineJoin: 'round' });
  for (const shape of shapes) {
    if ('text' in shape) {
      const textAlign = shape.anchor === 'middle' ? 'center' : shape.anchor;
      Object.assign(ctx, {
        textAlign,
        globalAlpha: 1,
        fillStyle: shape.fill,
        strokeStyle: ground,
        lineWidth: 3,
      });
      ctx.setLineDash([]);
      ctx.strokeText(shape.text, shape.x, shape.y);
      ctx.fillText(shape.text, shape.x, shape.y);
      continue;
    }
    const path = new Path2D(shape.path);
    Object.assign(ctx, {
      globalAlpha: shape.opacity ?? 1,
      fillStyle: shape.fill,
      strokeStyle: shape.stroke,
      lineWidth: 1.25,
    });
    ctx.setLineDash(shape.dash ?? []);
    if (shape.fill) ctx.fill(path);
    if (shape.stroke) ctx.stroke(path);
  }
  ctx.restore();
}

export class Plot {
  /** Where a finger or the keys have put the cursor. It stays on that moment while the chart moves on. */
  pinned: { time: number; row: number } | undefined;
  private readonly plot: uPlot;
  private width: number;

  constructor(
    private readonly parent: HTMLElement,
    private drawing: Drawing,
    private readonly zooming: Zooming,
  ) {
    this.width = parent.clientWidth;
    const line = [0, 1];
    this.plot = new uPlot(this.options(), [line, line], parent);
    const { over } = this.plot;
    over.addEventListener('dblclick', () => zooming.zoomTo(undefined));
    over.addEventListener('pointerdown', (event) => this.touch(event));
    over.addEventListener('pointermove', (event) => this.touch(event));
    // Or the mouse events that a browser makes up after a tap would take the cursor away again.
    over.addEventListener('touchend', (event) => event.cancelable && event.preventDefault());
    over.addEventListener('pointercancel', () => this.pin(undefined));
    parent.addEventListener('keydown', (event) => this.press(event));
    parent.addEventListener('blur', ({ relatedTarget }) => {
      if (!(relatedTarget instanceof Element && relatedTarget.closest('#zoom'))) this.pin(undefined);
    });
  }

  draw(drawing: Drawing): void {
    [this.drawing, this.width] = [drawing, this.parent.clientWidth];
    const { plot, width } = this;
    const height = drawing.height + TIME_AXIS;
    plot.batch(() => {
      if (width !== plot.width || height !== plot.height) plot.setSize({ width, height });
      plot.setData(plot.data);
      plot.redraw(false, true);
    });
    if (this.pinned) this.pin(this.pinned);
  }

  pin(place: Plot['pinned']): void {
    const { frame, drawing } = this;
    const left = place ? xOf(place.time, frame) : -1;
    this.pinned = left >= 0 && left <= frame.width ? place : undefined;
    const top = (((place?.row ?? 0) + 0.5) * frame.height) / drawing.rows.length;
    this.plot.setCursor(this.pinned ? { left, top } : NOWHERE);
  }

  destroy(): void {
    hideTooltip(this);
    this.plot.destroy();
  }

  private get frame(): ChartFrame {
    const { page, span, height, left } = this.drawing;
    const { thresholds, clock, to: end } = page.report;
    return {
      ...span,
      width: Math.max(1, this.width - left - RIGHT),
      height,
      end,
      thresholds,
      clock,
      theme: chartTheme(),
    };
  }

  private timeAt(x: number): number {
    const { from, to, width } = this.frame;
    return from + (x / width) * (to - from);
  }

  private rowAt(y: number): number {
    const { rows, height } = this.drawing;
    return within(Math.floor((y / height) * rows.length), rows.length);
  }

  private touch({ pointerType, clientX, clientY }: PointerEvent): void {
    if (pointerType === 'mouse') return void (this.pinned = undefined);
    const { left, top, width } = this.plot.over.getBoundingClientRect();
    this.parent.focus({ preventScroll: true });
    this.pin({ time: this.timeAt(within(clientX - left, width)), row: this.rowAt(clientY - top) });
  }

  private press(event: KeyboardEvent): void {
    const { key } = event;
    const { pinned, drawing, frame } = this;
    const [step, zoom] = [STEPS[key], ZOOMS[key]];
    const down = drawing.rows.length > 1 ? { ArrowUp: -1, ArrowDown: 1 }[key] : undefined;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key === 'Escape') return this.pin(undefined);
    if (!step && !zoom && !down) return;
    event.preventDefault();
    if (zoom) return this.zooming.zoomBy(zoom, pinned?.time);
    const row = pinned ? within(pinned.row + (down ?? 0), drawing.rows.length) : 0;
    const runs = runsOf(drawing.rows[row]?.slices ?? [], frame);
    // The first key reads the newest figure.
    const x = pinned ? xOf(pinned.time, frame) : Infinity;
    const at = runs.findLastIndex(({ left }) => left <= x) + (pinned || key === 'Home' ? (step ?? 0) : 0);
    const run = runs[within(at, runs.length)];
    const time = pinned && down ? pinned.time : run && this.timeAt((run.left + run.right) / 2);
    if (time !== undefined) this.pin({ time, row });
  }

  private hover({ cursor: { left: x = -1, top: y = -1 }, over }: uPlot): void {
    const { rows, height } = this.drawing;
    const row = this.rowAt(y);
    const device = rows[row];
    if (x < 0 || !device) return hideTooltip(this);
    const { left, top } = over.getBoundingClientRect();
    const pitch = height / rows.length;
    // A tall heatmap has no room around it, and keeps only the row clear.
    const [above, below] = height > 400 ? [row * pitch, (row + 1) * pitch] : [0, height + TIME_AXIS];
    showTooltip(this, device, this.frame, x, { x: left + x, top: top + above, bottom: top + below });
  }

  private select(plot: uPlot): void {
    const { left, width } = plot.select;
    plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    if (width >= LEAST_DRAG) this.zooming.zoomTo({ from: this.timeAt(left), to: this.timeAt(left + width) });
  }

  private options(): uPlot.Options {
    const axis = (ticks: (frame: ChartFrame) => Tick[], show: boolean): uPlot.Axis => ({
      font: font(),
      stroke: () => chartTheme().faint,
      ticks: { show: false },
      grid: { show, width: 1, stroke: () => chartTheme().grid },
      space: 1,
      gap: 7,
      splits: () => ticks(this.frame).map(({ value }) => value),
      values: () => ticks(this.frame).map(({ label }) => label),
    });
    return {
      width: this.width,
      height: this.drawing.height + TIME_AXIS,
      padding: [0, RIGHT, 0, 0],
      legend: { show: false },
      cursor: { y: false, points: { show: false }, drag: { setScale: false } },
      scales: {
        x: { time: false, range: () => [this.frame.from, this.frame.to] },
        y: { dir: -1, range: () => [0, this.drawing.height] },
      },
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [
        { ...axis((frame) => timeTicks(frame, frame.width / 70, frame.clock), false), size: TIME_AXIS },
        {
          ...axis((frame) => this.drawing.ticks(frame), this.drawing.rows.length === 1),
          size: () => this.drawing.left,
        },
      ],
      hooks: {
        draw: [(plot) => paint(plot, this.drawing.shapes(this.frame), chartTheme())],
        setSelect: [(plot) => this.select(plot)],
        setCursor: [(plot) => this.hover(plot)],
      },
    };
  }
}
