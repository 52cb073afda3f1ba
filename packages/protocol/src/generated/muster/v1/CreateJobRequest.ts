// Original file: proto/muster/v1/job_result.proto

import type { MemberRefInit as _muster_v1_MemberRefInit, MemberRef as _muster_v1_MemberRef } from '../../muster/v1/MemberRef.ts';
import type { InvocationInit as _muster_v1_InvocationInit, Invocation as _muster_v1_Invocation } from '../../muster/v1/Invocation.ts';
import type { JobPolicyInit as _muster_v1_JobPolicyInit, JobPolicy as _muster_v1_JobPolicy } from '../../muster/v1/JobPolicy.ts';

export interface CreateJobRequestInit {
  'requestId'?: (string);
  'target'?: (string);
  'members'?: (_muster_v1_MemberRefInit)[];
  'invocation'?: (_muster_v1_InvocationInit | null);
  'policy'?: (_muster_v1_JobPolicyInit | null);
  'grantId'?: (string);
  'retryOf'?: (string);
  'title'?: (string);
  'labels'?: ({[key: string]: string});
  'annotations'?: ({[key: string]: string});
  'includeLost'?: (boolean);
  '_includeLost'?: "includeLost";
}

export interface CreateJobRequest {
  'requestId': (string);
  'target': (string);
  'members': (_muster_v1_MemberRef)[];
  'invocation': (_muster_v1_Invocation | null);
  'policy': (_muster_v1_JobPolicy | null);
  'grantId': (string);
  'retryOf': (string);
  'title': (string);
  'labels': ({[key: string]: string});
  'annotations': ({[key: string]: string});
  'includeLost'?: (boolean);
  '_includeLost'?: "includeLost";
}
