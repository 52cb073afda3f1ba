// Original file: proto/muster/v1/context.proto

import type { AdmissionInit as _muster_v1_AdmissionInit, Admission as _muster_v1_Admission } from '../../muster/v1/Admission.ts';
import type { EvictionInit as _muster_v1_EvictionInit, Eviction as _muster_v1_Eviction } from '../../muster/v1/Eviction.ts';

export interface ReportPresenceResponseInit {
  'expired'?: (boolean);
  'admissions'?: (_muster_v1_AdmissionInit)[];
  'evictions'?: (_muster_v1_EvictionInit)[];
}

export interface ReportPresenceResponse {
  'expired': (boolean);
  'admissions': (_muster_v1_Admission)[];
  'evictions': (_muster_v1_Eviction)[];
}
