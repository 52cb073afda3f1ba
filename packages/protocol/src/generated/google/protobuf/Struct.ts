// Original file: null

import type { ValueInit as _google_protobuf_ValueInit, Value as _google_protobuf_Value } from '../../google/protobuf/Value.ts';

export interface StructInit {
  'fields'?: ({[key: string]: _google_protobuf_ValueInit});
}

export interface Struct {
  'fields': ({[key: string]: _google_protobuf_Value});
}
