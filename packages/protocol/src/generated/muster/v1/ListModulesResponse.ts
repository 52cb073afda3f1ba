// Original file: proto/muster/v1/file.proto

import type { ModuleInit as _muster_v1_ModuleInit, Module as _muster_v1_Module } from '../../muster/v1/Module.ts';

export interface ListModulesResponseInit {
  'modules'?: (_muster_v1_ModuleInit)[];
  'nextPageToken'?: (string);
}

export interface ListModulesResponse {
  'modules': (_muster_v1_Module)[];
  'nextPageToken': (string);
}
