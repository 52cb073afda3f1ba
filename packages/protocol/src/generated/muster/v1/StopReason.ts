// Original file: proto/muster/v1/job.proto

export const StopReason = {
  STOP_REASON_UNSPECIFIED: 'STOP_REASON_UNSPECIFIED',
  STOP_REASON_CANCELLED: 'STOP_REASON_CANCELLED',
  STOP_REASON_TOO_MANY_FAILURES: 'STOP_REASON_TOO_MANY_FAILURES',
} as const;

export type StopReasonInit =
  | 'STOP_REASON_UNSPECIFIED'
  | 0
  | 'STOP_REASON_CANCELLED'
  | 1
  | 'STOP_REASON_TOO_MANY_FAILURES'
  | 2

export type StopReason = typeof StopReason[keyof typeof StopReason]
