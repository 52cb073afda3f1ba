// Original file: proto/muster/v1/job_result.proto

import type { RunSummaryInit as _muster_v1_RunSummaryInit, RunSummary as _muster_v1_RunSummary } from '../../muster/v1/RunSummary.ts';

export interface ListRunsResponseInit {
  'runs'?: (_muster_v1_RunSummaryInit)[];
  'nextPageToken'?: (string);
}

export interface ListRunsResponse {
  'runs': (_muster_v1_RunSummary)[];
  'nextPageToken': (string);
}
