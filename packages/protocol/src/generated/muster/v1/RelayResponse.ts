// Original file: proto/muster/v1/job_result.proto

import type { DispatchInit as _muster_v1_DispatchInit, Dispatch as _muster_v1_Dispatch } from '../../muster/v1/Dispatch.ts';
import type { StoredInit as _muster_v1_StoredInit, Stored as _muster_v1_Stored } from '../../muster/v1/Stored.ts';

export interface RelayResponseInit {
  'dispatches'?: (_muster_v1_DispatchInit)[];
  'stored'?: (_muster_v1_StoredInit | null);
}

export interface RelayResponse {
  'dispatches': (_muster_v1_Dispatch)[];
  'stored': (_muster_v1_Stored | null);
}
