// The folder of incident bundles, and its limits.
import { readdir, readFile, rename, rm, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { formatBytes, formatFileTime } from '../model/format.ts';
import type { Incident, Manifest } from '../model/incident.ts';
import { ProblemError } from '../model/problem.ts';
import { attempt } from '../system/errors.ts';
import { DRAFT_PREFIX, writeBundle, type BundleFiles, type StoredManifest } from './bundle.ts';
import type { PartName } from './read-bundle.ts';

/** Only folders named like this are ours to list, serve and delete. */
const ID = /^\d{8}T\d{6}Z-([a-z_]+)-[\w.-]+$/;

export interface Retention {
  keptOfEachKind: number;
  maxBytes: number;
}

interface StoredIncident {
  id: string;
  kind: string;
  bytes: number;
  writtenAt: number;
}

export function incidentId({ time, kind, device }: Pick<Manifest, 'time' | 'kind' | 'device'>): string {
  const place = device ? `gpu${device.gpu}${device.mig === undefined ? '' : `.${device.mig}`}` : 'node';
  return `${formatFileTime(time)}-${kind}-${place.replace(/[^\w.]/g, '_')}`;
}

export class IncidentStore {
  constructor(
    readonly folder: string,
    private readonly retention: Retention,
  ) {}

  /** Returns the bundle's path. One call at a time. */
  async add(manifest: Manifest, files: BundleFiles): Promise<string> {
    const bytes = Object.values(files).reduce((sum, content) => sum + Buffer.byteLength(content), 0);
    if (bytes > this.retention.maxBytes)
      throw new ProblemError(`it takes ${formatBytes(bytes)}`, 'Raise --incidents.max-size');
    const names = await this.names();
    for (const name of names) if (name.startsWith(DRAFT_PREFIX)) await this.remove(name);
    let id = incidentId(manifest);
    for (let twin = 2; names.includes(id); twin++) id = `${incidentId(manifest)}-${twin}`;
    // Old ones go only once the new one is safe.
    await writeBundle(join(this.folder, id), files);
    await this.prune(id);
    return join(this.folder, id);
  }

  /** Newest first. A bundle that cannot be read is left out. */
  async list(): Promise<(StoredManifest & { id: string; bytes: number })[]> {
    const { readPart } = await import('./read-bundle.ts');
    return (await this.entries()).flatMap(({ id, bytes }) => {
      const manifest = attempt(() => readPart<StoredManifest>(join(this.folder, id), 'manifest.json'));
      return manifest ? { id, ...manifest, bytes } : [];
    });
  }

  async ids(): Promise<string[]> {
    return (await this.names()).filter((name) => ID.test(name));
  }

  /** Nothing where there is no such bundle. Throws ProblemError for a damaged one. */
  async read(id: string): Promise<{ incident: Incident; files: string[] } | undefined> {
    if (!(await this.ids()).includes(id)) return undefined;
    const incident = (await import('./read-bundle.ts')).readBundle(join(this.folder, id));
    return { incident, files: [...(incident.manifest as StoredManifest).files, 'manifest.json'] };
  }

  /** Nothing where there is no such bundle or file. Throws ProblemError for a damaged one. */
  async file(id: string, name: string): Promise<Buffer | undefined> {
    if (!(await this.ids()).includes(id)) return undefined;
    const { PART_SCHEMAS, readPart } = await import('./read-bundle.ts');
    const folder = join(this.folder, id);
    const { files } = readPart<StoredManifest>(folder, 'manifest.json');
    if (!['manifest.json', ...files].includes(name)) return undefined;
    if (Object.hasOwn(PART_SCHEMAS, name)) readPart(folder, name as PartName);
    return readFile(join(folder, name)).catch(() => undefined);
  }

  private async prune(newestId: string): Promise<void> {
    const entries = (await this.entries()).sort(
      (a, b) => Number(b.id === newestId) - Number(a.id === newestId),
    );
    const counts = new Map<string, number>();
    const ranked = entries.map((entry) => {
      const rank = counts.get(entry.kind) ?? 0;
      counts.set(entry.kind, rank + 1);
      return { ...entry, rank };
    });
    // Short of room, each kind's newest comes before any kind's second.
    let keptBytes = 0;
    for (const { id, bytes, rank } of ranked.sort((a, b) => a.rank - b.rank)) {
      if (rank < this.retention.keptOfEachKind && keptBytes + bytes <= this.retention.maxBytes)
        keptBytes += bytes;
      else await this.discard(id);
    }
  }

  /** Newest first. */
  private async entries(): Promise<StoredIncident[]> {
    const entries: StoredIncident[] = [];
    for (const id of await this.names()) {
      const kind = ID.exec(id)?.[1];
      if (kind === undefined) continue;
      try {
        const files = await readdir(join(this.folder, id));
        const stats = await Promise.all(files.map((name) => stat(join(this.folder, id, name))));
        const bytes = stats.reduce((sum, { size }) => sum + size, 0);
        entries.push({ id, kind, bytes, writtenAt: Math.max(0, ...stats.map(({ mtimeMs }) => mtimeMs)) });
      } catch {
        // It was pruned meanwhile.
      }
    }
    return entries.sort((a, b) => b.writtenAt - a.writtenAt || (a.id < b.id ? 1 : -1));
  }

  private names(): Promise<string[]> {
    return readdir(this.folder).catch(() => []);
  }

  /** Renamed first, so that a crash leaves a draft and not half a bundle. */
  private async discard(id: string): Promise<void> {
    const draft = `${DRAFT_PREFIX}${id}`;
    const isRenamed = await rename(join(this.folder, id), join(this.folder, draft)).then(
      () => true,
      () => false,
    );
    await this.remove(isRenamed ? draft : id);
  }

  private remove(name: string): Promise<void> {
    return rm(join(this.folder, name), { recursive: true, force: true });
  }
}
