import type { DeviceRef } from '../../model/device.ts';
import { printable } from '../../model/format.ts';
import type { Owner } from '../../model/owner.ts';
import type { DeviceSnapshot } from '../../model/snapshot.ts';
import type { Labels, LabelledSubject, SeriesSource } from './metric.ts';

type Texts = Record<string, string | undefined>;

/** Adds the labels that have a value: an empty label is never exported. */
export function addLabels(labels: Labels, extra: Texts): Labels {
  for (const name in extra) {
    const value = extra[name];
    if (value) labels[name] = printable(value);
  }
  return labels;
}

/** Adds W. */
export function ownerLabels(labels: Labels, owner: Owner): Labels {
  const { name, namespace, pod, container, slurmJob, unit, user } = owner;
  return addLabels(labels, { owner: name, namespace, pod, container, slurm_job: slurmJob, unit, user });
}

/** D, and W when there is an owner. */
export function labelsOf({ gpu, uuid, mig }: DeviceRef, owner?: Owner): Labels {
  const labels = addLabels({}, { gpu, uuid, mig });
  return owner ? ownerLabels(labels, owner) : labels;
}

/** As far as the names of the first go. */
export function hasSameTexts(a: Texts, b: Texts): boolean {
  for (const name in a) if (a[name] !== b[name]) return false;
  return true;
}

/** A set of labels, and what it was made from. */
interface Made extends Partial<DeviceRef> {
  extra: Texts;
  labels: Labels;
}

const NONE = {};

/**
 * Gives rows their labels. A row that is as it was in the last snapshot keeps its object, which has been formatted
 * already: that saves a third of a scrape's CPU. It is found by its owner and its place among that owner's rows,
 * so `extra` must always have the same keys.
 */
export class LabelCache {
  /** Not a WeakMap: events and histories keep an owner for days after its rows have gone. */
  private readonly byOwner = new Map<Owner | undefined, { made: Made[]; count: number }>();

  next({ gpu, uuid, mig }: Partial<DeviceRef>, owner?: Owner, extra: Texts = NONE): Labels {
    let own = this.byOwner.get(owner);
    if (!own) this.byOwner.set(owner, (own = { made: [], count: 0 }));
    const known = own.made[own.count++];
    if (
      known &&
      known.gpu === gpu &&
      known.uuid === uuid &&
      known.mig === mig &&
      hasSameTexts(extra, known.extra)
    )
      return known.labels;
    const labels = addLabels({}, { gpu, uuid, mig });
    addLabels(owner ? ownerLabels(labels, owner) : labels, extra);
    own.made[own.count - 1] = { gpu, uuid, mig, extra, labels };
    return labels;
  }

  /** Ends a snapshot, and forgets the rows that it did not have. */
  rewind(): void {
    this.byOwner.forEach((own, owner) => {
      if (own.count === 0) this.byOwner.delete(owner);
      else if (own.made.length > own.count) own.made.length = own.count;
      own.count = 0;
    });
  }
}

/** A source of things that belong to a device. Its rows have D, and W when `ownerOf` is given. */
export function perDevice<T>(options: {
  labels: string[];
  subjects: (device: DeviceSnapshot) => T[];
  ownerOf?: (subject: T) => Owner;
  extraLabels?: (subject: T) => Texts;
}): SeriesSource<T> {
  const { labels, subjects, ownerOf, extraLabels } = options;
  const cache = new LabelCache();
  return {
    labels,
    rows({ devices }) {
      const rows: LabelledSubject<T>[] = [];
      devices.forEach((device) =>
        subjects(device).forEach((subject) => {
          rows.push({
            subject,
            device,
            labels: cache.next(device, ownerOf?.(subject), extraLabels?.(subject)),
          });
        }),
      );
      cache.rewind();
      return rows;
    },
  };
}
