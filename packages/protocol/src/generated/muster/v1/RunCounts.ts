// Original file: proto/muster/v1/job.proto


export interface RunCountsInit {
  'total'?: (number);
  'waiting'?: (number);
  'running'?: (number);
  'succeeded'?: (number);
  'failed'?: (number);
  'timedOut'?: (number);
  'cancelled'?: (number);
  'unreachable'?: (number);
  'skipped'?: (number);
  'lost'?: (number);
}

export interface RunCounts {
  'total': (number);
  'waiting': (number);
  'running': (number);
  'succeeded': (number);
  'failed': (number);
  'timedOut': (number);
  'cancelled': (number);
  'unreachable': (number);
  'skipped': (number);
  'lost': (number);
}
