// NVML's return codes, in our own words: the toolkit's stub answers nvmlErrorString with a banner.
import { ProblemError, type ProblemCode } from '../../model/problem.ts';
import type { Result } from './api.ts';

export const STATUS = {
  UNINITIALIZED: 1,
  INVALID_ARGUMENT: 2,
  NOT_SUPPORTED: 3,
  NO_PERMISSION: 4,
  ALREADY_INITIALIZED: 5,
  NOT_FOUND: 6,
  INSUFFICIENT_SIZE: 7,
  INSUFFICIENT_POWER: 8,
  DRIVER_NOT_LOADED: 9,
  TIMEOUT: 10,
  IRQ_ISSUE: 11,
  LIBRARY_NOT_FOUND: 12,
  FUNCTION_NOT_FOUND: 13,
  CORRUPTED_INFOROM: 14,
  GPU_IS_LOST: 15,
  RESET_REQUIRED: 16,
  OPERATING_SYSTEM: 17,
  LIB_RM_VERSION_MISMATCH: 18,
  IN_USE: 19,
  MEMORY: 20,
  NO_DATA: 21,
  VGPU_ECC_NOT_SUPPORTED: 22,
  INSUFFICIENT_RESOURCES: 23,
  FREQ_NOT_SUPPORTED: 24,
  ARGUMENT_VERSION_MISMATCH: 25,
  DEPRECATED: 26,
  NOT_READY: 27,
  GPU_NOT_FOUND: 28,
  INVALID_STATE: 29,
  RESET_TYPE_NOT_SUPPORTED: 30,
  UNKNOWN: 999,
} as const;

type CauseAndCure = [cause: string, cure: string];

const GONE: CauseAndCure = [
  'the GPU is off the bus or does not answer',
  'Look for Xid lines in dmesg, then reset the GPU or reboot',
];
const DENIED: CauseAndCure = [
  'access to the GPU is denied',
  'Let this user open /dev/nvidia*; in a container, use the NVIDIA runtime with NVIDIA_VISIBLE_DEVICES=all',
];
const MEANINGS: Record<number, CauseAndCure> = {
  [STATUS.NO_PERMISSION]: DENIED,
  [STATUS.OPERATING_SYSTEM]: DENIED,
  [STATUS.GPU_IS_LOST]: GONE,
  [STATUS.GPU_NOT_FOUND]: GONE,
  [STATUS.RESET_REQUIRED]: ['the GPU needs a reset', 'Stop its workloads and run "nvidia-smi --gpu-reset"'],
  [STATUS.DRIVER_NOT_LOADED]: [
    'the NVIDIA kernel driver is not loaded',
    'Run "modprobe nvidia", and check that the library is the driver\'s and not the CUDA toolkit\'s stub',
  ],
  [STATUS.FUNCTION_NOT_FOUND]: [
    'the library lacks a function that every NVML has',
    "Point --nvml.library at the driver's libnvidia-ml.so.1",
  ],
  [STATUS.LIB_RM_VERSION_MISMATCH]: [
    'the NVML library and the kernel driver differ in version',
    'After a driver upgrade, reboot or reload the nvidia modules, and restart containers that hold the old library',
  ],
  [STATUS.NOT_READY]: ['the driver is not ready', 'Wait for it to finish starting. If this lasts, see dmesg'],
  [STATUS.UNKNOWN]: [
    'the driver gave no reason',
    'A container may have lost its device access, as after "systemctl daemon-reload": restart it, or set --exit-after-down. Otherwise see dmesg',
  ],
};

const CODES: Record<number, ProblemCode> = {
  [STATUS.FUNCTION_NOT_FOUND]: 'library_unusable',
  [STATUS.LIB_RM_VERSION_MISMATCH]: 'version_mismatch',
  [STATUS.ARGUMENT_VERSION_MISMATCH]: 'version_mismatch',
};

function explain(action: string, status: number): CauseAndCure {
  const name = Object.entries(STATUS).find(([, code]) => code === status)?.[0] ?? 'error';
  const [cause, cure] = MEANINGS[status] ?? ['the call failed', 'See whether nvidia-smi works, and dmesg'];
  return [`cannot ${action}: ${cause} (NVML ${name}, ${status})`, cure];
}

export function failure(action: string, status: number, code?: ProblemCode): ProblemError {
  return new ProblemError(...explain(action, status), CODES[status] ?? code ?? 'library_error');
}

/** The GPU's other calls work, so the cures for a GPU that is out of reach do not fit. */
export function listFailure(status: number): ProblemError {
  const [cause] = explain('list its processes, so its memory has no owners', status);
  return new ProblemError(
    cause,
    MEANINGS[status] === DENIED
      ? 'See whether nvidia-smi lists them for this user; under MIG, run the container as root with the SYS_ADMIN capability'
      : 'See whether nvidia-smi lists them: if so, restart gpumem, and if not, see dmesg',
    'process_list_failed',
  );
}

export function required<Value>({ status, value }: Result<Value>, action: string, code?: ProblemCode): Value {
  if (value === undefined) throw failure(action, status, code);
  return value;
}

/** For what a GPU can do without: only the loss of the GPU itself throws. */
export function optional<Value>({ status, value }: Result<Value>): Value | undefined {
  if (status === STATUS.GPU_IS_LOST || status === STATUS.GPU_NOT_FOUND) throw failure('read the GPU', status);
  return value;
}

export function isUnsupported({ status }: Result<unknown>): boolean {
  return status === STATUS.NOT_SUPPORTED || status === STATUS.FUNCTION_NOT_FOUND;
}
