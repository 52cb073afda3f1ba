// Original file: proto/muster/v1/agent.proto

import type { OutcomeInit as _muster_v1_OutcomeInit, Outcome as _muster_v1_Outcome } from '../../muster/v1/Outcome.ts';
import type { Long } from '@grpc/proto-loader';

export interface ReportInit {
  'jobId'?: (string);
  'sensitive'?: (boolean);
  'startedAtMs'?: (number | string | Long);
  'stdoutOffset'?: (number);
  'stdout'?: (Buffer | Uint8Array | string);
  'stderrOffset'?: (number);
  'stderr'?: (Buffer | Uint8Array | string);
  'outcome'?: (_muster_v1_OutcomeInit | null);
  'notStarted'?: (boolean);
  'contextUid'?: (string);
  'end'?: "outcome"|"notStarted";
}

export interface Report {
  'jobId': (string);
  'sensitive': (boolean);
  'startedAtMs': (number);
  'stdoutOffset': (number);
  'stdout': (Buffer);
  'stderrOffset': (number);
  'stderr': (Buffer);
  'outcome'?: (_muster_v1_Outcome | null);
  'notStarted'?: (boolean);
  'contextUid': (string);
  'end'?: "outcome"|"notStarted";
}
