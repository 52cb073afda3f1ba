// Original file: proto/muster/v1/context.proto

import type { MemberChangeInit as _muster_v1_MemberChangeInit, MemberChange as _muster_v1_MemberChange } from '../../muster/v1/MemberChange.ts';

export interface WatchMemberChangesResponseInit {
  'changes'?: (_muster_v1_MemberChangeInit)[];
  'cursor'?: (string);
  'caughtUp'?: (boolean);
}

export interface WatchMemberChangesResponse {
  'changes': (_muster_v1_MemberChange)[];
  'cursor': (string);
  'caughtUp': (boolean);
}
