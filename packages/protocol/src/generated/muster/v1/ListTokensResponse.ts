// Original file: proto/muster/v1/context.proto

import type { TokenInit as _muster_v1_TokenInit, Token as _muster_v1_Token } from '../../muster/v1/Token.ts';

export interface ListTokensResponseInit {
  'tokens'?: (_muster_v1_TokenInit)[];
  'nextPageToken'?: (string);
}

export interface ListTokensResponse {
  'tokens': (_muster_v1_Token)[];
  'nextPageToken': (string);
}
