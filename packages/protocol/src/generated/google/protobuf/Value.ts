// Original file: null

import type { NullValueInit as _google_protobuf_NullValueInit, NullValue as _google_protobuf_NullValue } from '../../google/protobuf/NullValue.ts';
import type { StructInit as _google_protobuf_StructInit, Struct as _google_protobuf_Struct } from '../../google/protobuf/Struct.ts';
import type { ListValueInit as _google_protobuf_ListValueInit, ListValue as _google_protobuf_ListValue } from '../../google/protobuf/ListValue.ts';

export interface ValueInit {
  'nullValue'?: (_google_protobuf_NullValueInit);
  'numberValue'?: (number | string);
  'stringValue'?: (string);
  'boolValue'?: (boolean);
  'structValue'?: (_google_protobuf_StructInit | null);
  'listValue'?: (_google_protobuf_ListValueInit | null);
  'kind'?: "nullValue"|"numberValue"|"stringValue"|"boolValue"|"structValue"|"listValue";
}

export interface Value {
  'nullValue'?: (_google_protobuf_NullValue);
  'numberValue'?: (number);
  'stringValue'?: (string);
  'boolValue'?: (boolean);
  'structValue'?: (_google_protobuf_Struct | null);
  'listValue'?: (_google_protobuf_ListValue | null);
  'kind'?: "nullValue"|"numberValue"|"stringValue"|"boolValue"|"structValue"|"listValue";
}
