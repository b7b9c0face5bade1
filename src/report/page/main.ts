// The script of every page. It runs in the browser, and the build bundles it with uPlot.
import type { Span } from '../../views/charts/chart.ts';
import { pageBody } from '../markup/body.ts';
import { layOut, type Page } from '../markup/layout.ts';
import { deviceName } from '../../model/device.ts';
import { parseView, queryOf, withDevice, withZoom, type View } from '../view.ts';
import { showAge } from './age.ts';
import { Charts } from './charts.ts';
import { Feed, type PageUpdate } from './feed.ts';
import { followList } from './list.ts';
import { morph } from './morph.ts';
import { followTheme } from './theme.ts';

const one = (selector: string): HTMLElement => document.querySelector(selector) as HTMLElement;

/** Only a file can be opened with an address that is wrong. */
function viewOf(search: string): View {
  try {
    return parseView(new URLSearchParams(search));
  } catch {
    return {};
  }
}

function start(first: PageUpdate): void {
  let view = viewOf(location.search);
  let page: Page;
  const feed = new Feed(first, () => view, render);
  const charts = new Charts({ zoomTo: (span) => go(withZoom(view, span)), zoomBy });

  function render(): void {
    // A proxy may serve the live page at its prefix with no slash after it.
    const root = feed.isLive ? location.pathname.replace(/\/*$/, '/') : feed.data.root;
    page = layOut({ ...feed.data, root }, view, feed);
    morph(one('main'), pageBody(page).text);
    one('main').className = feed.isLive && (feed.failure !== undefined || feed.isStale) ? 'stale' : '';
    charts.show(page);
    showAge(feed);
  }

  /** Resolves once the view is drawn in full. */
  async function show(next: View): Promise<void> {
    const isSameChoice = (['gpu', 'mig', 'owner'] as const).every((key) => next[key] === view[key]);
    view = next;
    // What a served page has is of its last choice, and would give another one a wrong verdict.
    if (isSameChoice || feed.data.kind === 'file') render();
    await feed.refresh();
  }

  function go(next: View, hash = ''): Promise<void> {
    const query = queryOf(next);
    try {
      if (query !== queryOf(view))
        history.pushState(null, '', (query === '?' ? location.pathname : query) + hash);
    } catch {
      // A sandboxed frame has no address of its own.
    }
    return show(next);
  }

  /** Around `time`, or else the middle of a zoom that has an end. Any other goes on to the newest sample. */
  function zoomBy(factor: number, time?: number): void {
    const { zoom, span } = page;
    const { from, to }: Span = zoom ?? span;
    const isOpen = time === undefined && view.to === undefined;
    const centre = isOpen ? to : (time ?? (from + to) / 2);
    const next = { from: centre - factor * (centre - from), to: centre + factor * (to - centre) };
    const zoomed = withZoom(view, next.to - next.from >= span.to - span.from ? undefined : next);
    void go(isOpen ? { ...zoomed, to: undefined } : zoomed);
  }

  async function follow(link: HTMLAnchorElement): Promise<void> {
    const { hash, dataset } = link;
    const { moment } = dataset;
    await go(viewOf(link.search), hash);
    if (hash) charts.point(hash.slice(1), Number(moment));
    else scrollTo(0, 0);
  }

  addEventListener('click', (event) => {
    const target = event.target as Element;
    const link = target.closest<HTMLAnchorElement>('a[href^="?"]');
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
      event.preventDefault();
      void follow(link);
    }
    if (target.id === 'reset') void go(withZoom(view));
    if (target.id === 'zoom-in' || target.id === 'zoom-out')
      zoomBy(target.id === 'zoom-in' ? 0.5 : 2, charts.pointedTime);
  });
  addEventListener('change', ({ target }) => {
    const { id, value } = target as HTMLSelectElement;
    const device = page.choices.devices.find(({ place }) => deviceName(place) === value);
    if (id === 'gpu') void go(withDevice(view, device?.place));
    if (id === 'owner') void go({ ...view, owner: value || undefined });
    if (id === 'range') void go(withZoom({ ...view, range: value || undefined }));
  });
  addEventListener('keydown', ({ key }) => key === 'Escape' && page.zoom && void go(withZoom(view)));
  addEventListener('popstate', () => void show(viewOf(location.search)));
  followTheme(render);
  setInterval(() => showAge(feed), 1000);
  // The charts have only now got their height.
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

const data = JSON.parse(one('#data').textContent ?? '') as PageUpdate | null;
if (data) start(data);
else {
  followTheme(() => {});
  void followList(one('main'));
}
