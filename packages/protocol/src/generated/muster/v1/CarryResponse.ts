// Original file: proto/muster/v1/trunk.proto

import type { ServiceFrameInit as _muster_v1_ServiceFrameInit, ServiceFrame as _muster_v1_ServiceFrame } from '../../muster/v1/ServiceFrame.ts';

export interface CarryResponseInit {
  'frames'?: (_muster_v1_ServiceFrameInit)[];
  'closing'?: (boolean);
}

export interface CarryResponse {
  'frames': (_muster_v1_ServiceFrame)[];
  'closing': (boolean);
}
