// Reads the out-of-memory messages of GPU frameworks. It keeps figures only, never the text.
import { bytesOf, ordinal, pattern, size, squeeze } from './oom-text.ts';

export interface OomMessage {
  framework: string;
  requestedBytes?: number;
  freeBytes?: number;
  totalBytes?: number;
  /** What the framework's allocator had handed out, and what it held unused besides. */
  allocatedBytes?: number;
  cachedBytes?: number;
  /** All that the process held. */
  processBytes?: number;
  /** Those that it lists as others. In a container one of them may be itself, under the host's pid. */
  processes?: { pid: number; usedBytes: number }[];
  /** A cap that the program set on itself. */
  limitBytes?: number;
  /** What ran out, where the message says so with no size. */
  limitSource?: 'pool' | 'kv_cache';
  /** It comes from a pool, which may be smaller than the device. */
  isPooled?: boolean;
  /** The program's own number for the device, which CUDA_VISIBLE_DEVICES shifts. */
  ordinal?: number;
  /** The message would be the same for host memory. */
  mayBeHost?: boolean;
  /** Several frameworks print it, and the framework's own error may follow. */
  isGeneric?: boolean;
}

/** The framework of a message of no known shape. */
export const ANY_PROGRAM = 'The program';

type OomFigures = Omit<OomMessage, 'framework'>;

/** The figures of a message lie within so many characters of its start. */
export const MAX_MESSAGE_LENGTH = 2048;
const TYPE_BYTES: Record<string, number> = { bool: 1, half: 2, float: 4, double: 8 };

function pytorch(text: string): OomFigures {
  const reserved = size(text, '<size> reserved in total');
  const allocatedBytes = size(
    text,
    '<size> (?:already allocated|is allocated by)',
    'Currently allocated:<size>',
  );
  const unused = reserved === undefined ? undefined : Math.max(0, reserved - (allocatedBytes ?? reserved));
  const totalBytes = size(text, '<size> total capacity', 'total capaci?ty of <size>', 'Device limit:<size>');
  // An unknown size, and no limit, are both printed as 2^64 bytes.
  const real = (bytes?: number): number | undefined =>
    bytes && bytes < (totalBytes ?? 2 ** 53) ? bytes : undefined;
  const processes = [...text.matchAll(pattern(String.raw`Process (\d{1,10}) has <size>`, 'g'))].flatMap(
    ([, pid, held]) => {
      const usedBytes = real(bytesOf(held));
      return usedBytes ? { pid: Number(pid), usedBytes } : [];
    },
  );
  return {
    requestedBytes: size(text, 'Tried to allocate (?:more than )?<size>', 'Requested:<size>'),
    freeBytes: size(text, String.raw`according to CUDA\):<size>`, '<size> (?:is )?free'),
    totalBytes,
    allocatedBytes,
    cachedBytes: size(text, '<size> is reserved by PyTorch but unallocated', '<size> cached') ?? unused,
    processBytes: real(size(text, 'this process has <size>')),
    processes: processes.length > 0 ? processes : undefined,
    limitBytes: real(size(text, '<size> allowed', String.raw`memory fraction\).{0,60}?:<size>`)),
    ordinal: ordinal(text, 'GPU|^Allocation on device'),
  };
}

function tensor(text: string): OomFigures | undefined {
  const [, shape, type = ''] =
    /shape\[([\d,]*)\](?:andtype(bool|half|double|[a-z]+?\d+|float))?/.exec(text) ?? [];
  if (/^.{0,200}?(?:device:CPU|byallocator\w{0,12}(?:cpu|host))/i.test(text)) return undefined;
  const itemBytes = Object.hasOwn(TYPE_BYTES, type) ? TYPE_BYTES[type] : Number(/\d+$/.exec(type)?.[0]) / 8;
  const bytes = shape?.split(',').reduce((product, side) => product * Number(side || 1), itemBytes ?? NaN);
  return {
    requestedBytes: Number.isSafeInteger(bytes) ? bytes : undefined,
    ordinal: ordinal(text, 'GPU[:_]'),
    isPooled: true,
  };
}

function vllmStart(text: string): OomFigures {
  const [, free, total] = /\((\d{1,6}(?:\.\d+)?)\/(\d{1,6}(?:\.\d+)?)GiB\)/.exec(text) ?? [];
  return {
    requestedBytes: size(text, String.raw`utilization \([\d.]+?, <size>\)`),
    freeBytes: bytesOf(free && `${free}GiB`),
    totalBytes: bytesOf(total && `${total}GiB`),
    processBytes: 0,
    ordinal: ordinal(text, 'cuda:'),
  };
}

const asked = (text: string): OomFigures => ({
  requestedBytes: size(
    text.slice(0, 250),
    String.raw`\((\d{1,20}) (?:bytes|B)\)`,
    '(?:[Aa]llocat(?:e|ing)|alloc (?:async)?|size was|request for) <size>',
    String.raw`(?:of size|requested bytes of) (\d{1,20})`,
  ),
  limitBytes: size(text, 'limit set to: <size>'),
  ordinal: ordinal(
    text.slice(0, 250),
    'GPU[_=]|on GPU|on device (?:ordinal)?|allocate (?:CUDA|ROCm|Vulkan|SYCL)',
  ),
});

const withAsked =
  (more: OomFigures) =>
  (text: string): OomFigures => ({ ...asked(text), ...more });
const generic = (): OomFigures => ({ isGeneric: true });

type MessageFormat = [framework: string, start: string, read: (text: string) => OomFigures | undefined];

/** `read` gets the text from where `start` matched, and gives nothing for a look-alike. */
const SOURCES: MessageFormat[] = [
  ['PyTorch', String.raw`(?:CUDA|HIP|XPU) out of memory\. Tried to allocate`, pytorch],
  ['PyTorch', '(?<=[a-z]Error:)(?:CUDA|HIP|XPU) out of memory', pytorch],
  [
    'PyTorch',
    String.raw`Allocation on device \d* would exceed|(?<=OutOfMemoryError:) Allocation on device`,
    pytorch,
  ],
  ['PyTorch', String.raw`MPS backend out of memory \(`, pytorch],
  ['TensorFlow', 'OOM when allocating tensor with shape', tensor],
  [
    'JAX',
    '(?:RESOURCE_EXHAUSTED|Resource exhausted):.{0,80}?Out of memory (?:while trying to allocate|allocating)',
    withAsked({ isPooled: true }),
  ],
  ['JAX', '(?:RESOURCE_EXHAUSTED|Resource exhausted):.{0,80}?Failed to allocate request for', asked],
  [
    'TensorFlow',
    String.raw`Allocator \(GPU_\d+_bfc\) ran out of memory trying to allocate`,
    (text) =>
      /^.{0,200}(?:freed_by_count|notafailure)/.test(text)
        ? undefined
        : { ...asked(text), isPooled: true, isGeneric: true },
  ],
  [
    'TensorFlow',
    'ResourceExhaustedError: .{0,200}failed to allocate memory',
    (text) => (text.includes('device:CPU') ? undefined : { mayBeHost: !text.includes('device:GPU') }),
  ],
  [
    'TensorFlow',
    String.raw`on GPU:\d+ failed\. Status: out of memory`,
    (text) => ({ ordinal: ordinal(text, 'GPU:') }),
  ],
  ['vLLM', 'Free memory on device .{1,60} on startup is less than desired', vllmStart],
  [
    'vLLM',
    String.raw`No available memory for the cache blocks|max seq len \(\d+\) is larger than the maximum number|KV cache is needed, which is larger than`,
    () => ({ limitSource: 'kv_cache' }),
  ],
  [
    'SGLang',
    String.raw`Not enough memory\. Please try to increase --mem-fraction-static`,
    () => ({ limitSource: 'pool' }),
  ],
  [
    'llama.cpp',
    String.raw`allocating [\d.]{1,20} MiB on device \d+: cudaMalloc failed: out of memory`,
    asked,
  ],
  ['llama.cpp', String.raw`failed to allocate (?:CUDA|ROCm|Vulkan|SYCL)\d+ buffer of size`, asked],
  ['llama.cpp', String.raw`Device memory allocation of size \d+ failed`, asked],
  [
    'ONNX Runtime',
    String.raw`Failed to allocate memory for requested buffer of size \d`,
    withAsked({ mayBeHost: true }),
  ],
  [
    'ONNX Runtime',
    String.raw`Available memory of \d+ is smaller than requested bytes`,
    (text) => ({
      ...asked(text),
      freeBytes: size(text, String.raw`memory of (\d{1,20})`),
      limitSource: 'pool',
      mayBeHost: true,
    }),
  ],
  [
    'ONNX Runtime',
    String.raw`(?:CUDA|HIP) failure 2: out of memory`,
    (text) => ({ ordinal: ordinal(text, 'GPU=') }),
  ],
  [
    'CuPy',
    String.raw`[Oo]ut of memory (?:allocating|to allocate) [\d,]+ bytes \((?:allocated so far|total)`,
    asked,
  ],
  [
    'Paddle',
    String.raw`Out of memory error on GPU \d`,
    (text) => ({ ...asked(text), freeBytes: size(text, 'available memory is only <size>') }),
  ],
  ['NCCL', String.raw`Failed to CUDA (?:c|m)alloc (?:async)? \d+ bytes`, asked],
  ['NCCL', String.raw`(?:Cuda|CUDA|HIP) failure \d? 'out of memory'`, () => ({})],
  [
    'TensorRT',
    String.raw`OutOfMemory \((?:Requested size was|no further)|Requested amount of GPU memory \(\d`,
    asked,
  ],
  [
    'TensorRT',
    String.raw`Cuda Runtime \([^()]{0,60}out of memory|Cuda Error in \w{1,40}: 2 \(out of memory`,
    () => ({}),
  ],
  [
    'RMM',
    'RMM failure at.{0,250}?(?:Maximum pool size exceeded|Exceeded memory limit)',
    withAsked({ limitSource: 'pool' }),
  ],
  ['RMM', 'bad_alloc: (?:out_of_memory:)? CUDA error.{0,300}?cudaErrorMemoryAllocation', asked],
  ['Triton', String.raw`Triton Error \[(?:CUDA|HIP)\]:.{0,30}?out of memory`, () => ({})],
  ['cuBLAS', '(?:CU|HIP)BLAS_STATUS_ALLOC_FAILED', () => ({})],
  ['CUDA', 'CU(?:SOLVER_STATUS|SPARSE_STATUS|FFT)_ALLOC_FAILED', () => ({})],
  [
    'Faiss',
    String.raw`alloc fail type .{0,120}?\(cudaMalloc error out of memory`,
    (text) => ({ requestedBytes: size(text, 'size <size>'), ordinal: ordinal(text, 'dev') }),
  ],
  ['cuDNN', 'CUDNN_STATUS_(?:ALLOC_FAILED|INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED)', () => ({})],
  ['Vulkan', ': ErrorOutOfDeviceMemory|VK_ERROR_OUT_OF_DEVICE_MEMORY', generic],
  [
    'CUDA',
    String.raw`(?:(?:CUDA|HIP|ROCm) (?:driver |runtime )?error:?|(?:cudaMalloc|cuMemAlloc|cuCtxCreate) failed:|cuda runtime error \(2\):|CUDA failed with error|CUDA runtime error in .{1,200}?:|cudaErrorMemoryAllocation:) out of memory|HIP error: hipErrorOutOfMemory`,
    generic,
  ],
  // Not after "from device:", where TensorFlow and JAX try again with less.
  [
    'CUDA',
    '(?:results in|Error:|DriverError[(]|CtxRetain:|CUDA graph:|CUBIN.{0,60}?:) CUDA_ERROR_OUT_OF_MEMORY',
    generic,
  ],
];

/** A line of source, such as `if "CUDA error: out of memory" in text`, is no message. */
const NOT_QUOTED = `(?!["'](?:not)?in)`;
const SHAPES = SOURCES.map(
  ([name, start, read]) => [name, pattern(`(?:${start})${NOT_QUOTED}`), read] as const,
);

/** `text` is one message, or a line of it, without colours. */
export function parseOomMessage(text: string): OomMessage | undefined {
  const squeezed = squeeze(text);
  for (const [framework, start, read] of SHAPES) {
    const found = start.exec(squeezed);
    if (!found) continue;
    const rest = squeezed.slice(found.index, found.index + MAX_MESSAGE_LENGTH);
    // Ranks write into each other's lines.
    const next = rest.indexOf(found[0], 1);
    const figures = read(next < 0 ? rest : rest.slice(0, next));
    if (!figures) continue;
    const known = Object.entries(figures).filter(([, value]) => value !== undefined);
    return { framework, ...Object.fromEntries(known) };
  }
  return undefined;
}

/** For an exception that is known to be an OOM, though it may be of no shape above, such as the host's. */
export function parseKnownOom(text: string): OomMessage {
  const { requestedBytes } = asked(squeeze(text));
  return parseOomMessage(text) ?? { framework: ANY_PROGRAM, requestedBytes, isGeneric: true };
}

/** Of two messages about one failure, the one that says more, completed by the other. */
export function mergeMessages(earlier: OomMessage, later: OomMessage): OomMessage {
  const worth = (one: OomMessage): number => (one.isGeneric ? 0 : 100) + Object.keys(one).length;
  const [best, other] = worth(later) > worth(earlier) ? [later, earlier] : [earlier, later];
  return { requestedBytes: other.requestedBytes, ordinal: other.ordinal, ...best };
}
