// Original file: proto/muster/v1/job.proto

import type { StructInit as _google_protobuf_StructInit, Struct as _google_protobuf_Struct } from '../../google/protobuf/Struct.ts';
import type { DurationInit as _google_protobuf_DurationInit, Duration as _google_protobuf_Duration } from '../../google/protobuf/Duration.ts';
import type { ModuleInit as _muster_v1_ModuleInit, Module as _muster_v1_Module } from '../../muster/v1/Module.ts';

export interface InvocationInit {
  'function'?: (string);
  'args'?: (string)[];
  'kwargs'?: (_google_protobuf_StructInit | null);
  'cwd'?: (string);
  'env'?: ({[key: string]: string});
  'timeout'?: (_google_protobuf_DurationInit | null);
  'splay'?: (_google_protobuf_DurationInit | null);
  'files'?: (string)[];
  'user'?: (string);
  'deliveries'?: (boolean);
  'check'?: (boolean);
  'diff'?: (boolean);
  'module'?: (_muster_v1_ModuleInit | null);
  'catalogue'?: (_muster_v1_ModuleInit)[];
}

export interface Invocation {
  'function': (string);
  'args': (string)[];
  'kwargs': (_google_protobuf_Struct | null);
  'cwd': (string);
  'env': ({[key: string]: string});
  'timeout': (_google_protobuf_Duration | null);
  'splay': (_google_protobuf_Duration | null);
  'files': (string)[];
  'user': (string);
  'deliveries': (boolean);
  'check': (boolean);
  'diff': (boolean);
  'module': (_muster_v1_Module | null);
  'catalogue': (_muster_v1_Module)[];
}
