// Original file: proto/muster/v1/job_result.proto

import type { AckInit as _muster_v1_AckInit, Ack as _muster_v1_Ack } from '../../muster/v1/Ack.ts';

export interface StoredInit {
  'acks'?: (_muster_v1_AckInit)[];
}

export interface Stored {
  'acks': (_muster_v1_Ack)[];
}
