// Original file: proto/muster/v1/job.proto


export interface RolloutInit {
  'batch'?: (number);
  'batchPercent'?: (number | string);
  'maxFailures'?: (number);
  'size'?: "batch"|"batchPercent";
}

export interface Rollout {
  'batch'?: (number);
  'batchPercent'?: (number);
  'maxFailures': (number);
  'size'?: "batch"|"batchPercent";
}
