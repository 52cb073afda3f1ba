// Original file: proto/muster/v1/publisher.proto

import type { MatchedMemberInit as _muster_v1_MatchedMemberInit, MatchedMember as _muster_v1_MatchedMember } from '../../muster/v1/MatchedMember.ts';

export interface PublishResponseInit {
  'jobId'?: (string);
  'members'?: (_muster_v1_MatchedMemberInit)[];
  'unknownIds'?: (string)[];
}

export interface PublishResponse {
  'jobId': (string);
  'members': (_muster_v1_MatchedMember)[];
  'unknownIds': (string)[];
}
