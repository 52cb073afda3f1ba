// Original file: proto/muster/v1/trunk.proto

import type { CallerFrameInit as _muster_v1_CallerFrameInit, CallerFrame as _muster_v1_CallerFrame } from '../../muster/v1/CallerFrame.ts';

export interface CarryRequestInit {
  'frames'?: (_muster_v1_CallerFrameInit)[];
}

export interface CarryRequest {
  'frames': (_muster_v1_CallerFrame)[];
}
