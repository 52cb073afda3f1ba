// Original file: proto/muster/v1/module.proto

import type { ModuleStyleInit as _muster_v1_ModuleStyleInit, ModuleStyle as _muster_v1_ModuleStyle } from '../../muster/v1/ModuleStyle.ts';

export interface ModuleInit {
  'name'?: (string);
  'summary'?: (string);
  'style'?: (_muster_v1_ModuleStyleInit);
  'bundles'?: (string)[];
  'entry'?: (string);
  'honoursCheck'?: (boolean);
  'freeForm'?: (boolean);
  'parametersJson'?: (string);
  'refusal'?: (string);
  'alias'?: (boolean);
}

export interface Module {
  'name': (string);
  'summary': (string);
  'style': (_muster_v1_ModuleStyle);
  'bundles': (string)[];
  'entry': (string);
  'honoursCheck': (boolean);
  'freeForm': (boolean);
  'parametersJson': (string);
  'refusal': (string);
  'alias': (boolean);
}
