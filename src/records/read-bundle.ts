// Reads a bundle back. It is apart from the writing, which needs no schemas.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Incident } from '../model/incident.ts';
import { ProblemError } from '../model/problem.ts';
import { fromPublicJson } from '../model/public-json.ts';
import { parsePublicJson } from '../model/schema.ts';
import { reasonOf } from '../system/errors.ts';
import { decoderFor } from '../system/text-decoder.ts';
import { BUNDLE_MARK } from './bundle.ts';
import { checkFormat } from './format-version.ts';
import { EVENTS, FINDINGS, HISTORY, HOLDERS, MANIFEST, SNAPSHOT } from './schemas.ts';

export const PART_SCHEMAS = {
  'manifest.json': MANIFEST,
  'snapshot.json': SNAPSHOT,
  'holders.json': HOLDERS,
  'events.json': EVENTS,
  'history.json': HISTORY,
  'findings.json': FINDINGS,
};
export type PartName = keyof typeof PART_SCHEMAS;

/** Throws ProblemError. */
export function readPart<T>(folder: string, name: PartName): T {
  try {
    const bytes = readFileSync(join(folder, name));
    const json = decoderFor(bytes).decode(bytes);
    if (name === 'manifest.json') checkFormat(fromPublicJson(json), BUNDLE_MARK);
    return parsePublicJson(PART_SCHEMAS[name], json);
  } catch (error) {
    const reason = error instanceof SyntaxError ? 'it is not JSON' : reasonOf(error);
    throw new ProblemError(`its ${name} cannot be used: ${reason}`);
  }
}

export function readBundle(folder: string): Incident {
  return {
    manifest: readPart(folder, 'manifest.json'),
    snapshot: readPart(folder, 'snapshot.json'),
    holders: readPart<{ devices: Incident['holders'] }>(folder, 'holders.json').devices,
    events: readPart<Pick<Incident, 'events'>>(folder, 'events.json').events,
    history: readPart<{ devices: Incident['history'] }>(folder, 'history.json').devices,
  };
}
