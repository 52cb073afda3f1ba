// Original file: proto/muster/v1/context.proto

import type { TokenInit as _muster_v1_TokenInit, Token as _muster_v1_Token } from '../../muster/v1/Token.ts';

export interface CreateJoinTokenResponseInit {
  'secret'?: (string);
  'token'?: (_muster_v1_TokenInit | null);
}

export interface CreateJoinTokenResponse {
  'secret': (string);
  'token': (_muster_v1_Token | null);
}
