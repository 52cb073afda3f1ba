// Original file: proto/muster/v1/context.proto

import type { ConnectionInit as _muster_v1_ConnectionInit, Connection as _muster_v1_Connection } from '../../muster/v1/Connection.ts';
import type { ArrivalInit as _muster_v1_ArrivalInit, Arrival as _muster_v1_Arrival } from '../../muster/v1/Arrival.ts';
import type { FactsUpdateInit as _muster_v1_FactsUpdateInit, FactsUpdate as _muster_v1_FactsUpdate } from '../../muster/v1/FactsUpdate.ts';
import type { Long } from '@grpc/proto-loader';

export interface ReportPresenceRequestInit {
  'leaseId'?: (string);
  'sequence'?: (number | string | Long);
  'departures'?: (_muster_v1_ConnectionInit)[];
  'arrivals'?: (_muster_v1_ArrivalInit)[];
  'facts'?: (_muster_v1_FactsUpdateInit)[];
  'crowded'?: (boolean);
}

export interface ReportPresenceRequest {
  'leaseId': (string);
  'sequence': (number);
  'departures': (_muster_v1_Connection)[];
  'arrivals': (_muster_v1_Arrival)[];
  'facts': (_muster_v1_FactsUpdate)[];
  'crowded': (boolean);
}
