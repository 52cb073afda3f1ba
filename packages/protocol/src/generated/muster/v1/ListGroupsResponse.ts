// Original file: proto/muster/v1/context.proto

import type { GroupInit as _muster_v1_GroupInit, Group as _muster_v1_Group } from '../../muster/v1/Group.ts';

export interface ListGroupsResponseInit {
  'groups'?: (_muster_v1_GroupInit)[];
  'nextPageToken'?: (string);
}

export interface ListGroupsResponse {
  'groups': (_muster_v1_Group)[];
  'nextPageToken': (string);
}
