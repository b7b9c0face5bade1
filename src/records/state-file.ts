// Saved state on disk: gzipped JSON Lines, after a line with the format version. gzip's checksum finds damage.
import { createReadStream, createWriteStream } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { ProblemError } from '../model/problem.ts';
import { fromPublicJson, toPublicFields } from '../model/public-json.ts';
import type { SavedItem } from '../model/saved-state.ts';
import { LineSplitter } from '../system/line-splitter.ts';
import { checkFormat } from './format-version.ts';

const HEADER = { format: 'gpumem-state', formatVersion: 2 };
const MAX_BYTES = 2 ** 30;
const CHUNK_BYTES = 2 ** 16;
/** Each piece waits for a turn of the event loop. Item by item, a busy daemon with 64 GPUs never got through. */
const PIECE_SHARE = 1 / 64;

/** No terminal shows it, so the megabytes of history are not searched for control characters. */
const toLine = (item: object): string => JSON.stringify(toPublicFields(item));

/** By rename, so that a crash leaves the old file or the new one. */
export async function writeState(path: string, items: Iterable<SavedItem>): Promise<void> {
  function* pieces(): Generator<string> {
    let [piece, written] = [`${toLine(HEADER)}\n`, 0];
    for (const item of items) {
      piece += `${toLine(item)}\n`;
      if (piece.length < Math.max(CHUNK_BYTES, PIECE_SHARE * written)) continue;
      yield piece;
      [piece, written] = ['', written + piece.length];
    }
    yield piece;
  }
  const draft = `${path}.draft`;
  try {
    await pipeline(
      pieces,
      createGzip({ level: 1, chunkSize: CHUNK_BYTES }),
      createWriteStream(draft, { flush: true, mode: 0o640 }),
    );
    await rename(draft, path);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    throw error;
  }
}

/** Piece by piece, so that a large history is never held twice. Damage may show only after the last item. */
export async function* readState(path: string): AsyncGenerator<SavedItem> {
  const [lines, text] = [new LineSplitter(), createGunzip({ chunkSize: CHUNK_BYTES }).setEncoding('utf8')];
  // Its errors reach the loop.
  pipeline(createReadStream(path), text).catch(() => {});
  let hasHeader = false;
  let bytes = 0;
  for await (const chunk of text as AsyncIterable<string>) {
    if ((bytes += chunk.length) > MAX_BYTES) throw new ProblemError('it is too large');
    for (const line of lines.split(chunk)) {
      if (hasHeader) yield fromPublicJson<SavedItem>(line);
      else checkFormat(fromPublicJson(line), HEADER);
      hasHeader = true;
    }
  }
  if (!hasHeader || lines.pendingLength > 0) throw new ProblemError('it is cut off');
}
