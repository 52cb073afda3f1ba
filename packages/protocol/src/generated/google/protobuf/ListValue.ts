// Original file: null

import type { ValueInit as _google_protobuf_ValueInit, Value as _google_protobuf_Value } from '../../google/protobuf/Value.ts';

export interface ListValueInit {
  'values'?: (_google_protobuf_ValueInit)[];
}

export interface ListValue {
  'values': (_google_protobuf_Value)[];
}
