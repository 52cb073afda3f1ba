// Original file: proto/muster/v1/publisher.proto

import type { JobInit as _muster_v1_JobInit, Job as _muster_v1_Job } from '../../muster/v1/Job.ts';
import type { JobEventInit as _muster_v1_JobEventInit, JobEvent as _muster_v1_JobEvent } from '../../muster/v1/JobEvent.ts';

export interface RunResponseInit {
  'job'?: (_muster_v1_JobInit | null);
  'events'?: (_muster_v1_JobEventInit)[];
  'unknownIds'?: (string)[];
}

export interface RunResponse {
  'job': (_muster_v1_Job | null);
  'events': (_muster_v1_JobEvent)[];
  'unknownIds': (string)[];
}
