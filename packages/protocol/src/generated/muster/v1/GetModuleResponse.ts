// Original file: proto/muster/v1/file.proto

import type { ModuleInit as _muster_v1_ModuleInit, Module as _muster_v1_Module } from '../../muster/v1/Module.ts';

export interface GetModuleResponseInit {
  'module'?: (_muster_v1_ModuleInit | null);
}

export interface GetModuleResponse {
  'module': (_muster_v1_Module | null);
}
