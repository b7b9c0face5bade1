// Reads a PyTorch memory snapshot. The library only builds lists and objects, and a file that names a class is refused.
import { Parser } from 'pickleparser';
import * as v from 'valibot';
import { ProblemError, toProblem } from '../../model/problem.ts';
import { isMapping } from '../../model/public-json.ts';
import { list, number, object, text, validate } from '../../model/schema.ts';
import type { Site } from './result.ts';

const PYTHON = /\.py$|^<(?:stdin|string|ipython)/;
const INSTALLED = /[\\/](?:(?:site|dist)-packages|lib(?:64)?[\\/]python[\d.]+t?|torchinductor_[^\\/]*)[\\/]/;

export type Line = Pick<Site, 'file' | 'line' | 'function'>;

interface CallStack {
  /** The innermost outside installed packages, or the innermost of all: a server may be installed as a whole. */
  line: Line;
  isInModel: boolean;
}

interface StackFrame {
  filename: string;
  line: number;
  name: string;
}

const isPythonFrame = (frame: unknown): frame is StackFrame =>
  isMapping(frame) &&
  typeof frame.filename === 'string' &&
  typeof frame.line === 'number' &&
  typeof frame.name === 'string' &&
  PYTHON.test(frame.filename);

/** A snapshot may have millions of frames, so they are boiled down as they are read. */
function stackOf(frames: unknown): CallStack | undefined {
  const stack = Array.isArray(frames) ? frames.filter(isPythonFrame) : [];
  const frame = stack.find(({ filename }) => !INSTALLED.test(filename)) ?? stack[0];
  if (!frame) return undefined;
  const isInModel = stack.some(({ name }) => name === '_call_impl');
  return { line: { file: frame.filename, line: frame.line, function: frame.name }, isInModel };
}

const frames = v.optional(v.pipe(v.unknown(), v.transform(stackOf)));
const figure = v.optional(number);
const BLOCK = object({
  address: figure,
  size: number,
  state: text,
  frames,
  /** Before PyTorch 2.1 the stack was here. */
  history: v.optional(list(object({ frames }))),
});
const EVENT = object({
  action: text,
  addr: figure,
  size: figure,
  timeUs: figure,
  deviceFree: figure,
  frames,
});
const SNAPSHOT = object({
  segments: list(object({ device: v.optional(number, 0), blocks: list(BLOCK) })),
  deviceTraces: v.optional(list(list(EVENT)), []),
});

export type TorchSnapshot = v.InferOutput<typeof SNAPSHOT>;
export type MemoryBlock = v.InferOutput<typeof BLOCK>;
export type TraceEvent = v.InferOutput<typeof EVENT>;

export const lineOf = ({ frames, history }: MemoryBlock): Line | undefined =>
  (frames ?? history?.[0]?.frames)?.line;

export function parseSnapshot(bytes: Buffer): TorchSnapshot {
  const resolve = (module: string, name: string): never => {
    throw new Error(`it names ${module}.${name}, and a snapshot holds only data`);
  };
  try {
    const data = new Parser({ nameResolver: { resolve } }).parse(bytes);
    return validate(SNAPSHOT, Array.isArray(data) ? { segments: data } : data);
  } catch (error) {
    throw new ProblemError(`it is no whole PyTorch memory snapshot: ${toProblem(error).cause}`);
  }
}
