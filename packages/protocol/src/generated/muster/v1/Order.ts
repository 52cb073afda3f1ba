// Original file: proto/muster/v1/agent.proto

import type { OrderKindInit as _muster_v1_OrderKindInit, OrderKind as _muster_v1_OrderKind } from '../../muster/v1/OrderKind.ts';
import type { InvocationInit as _muster_v1_InvocationInit, Invocation as _muster_v1_Invocation } from '../../muster/v1/Invocation.ts';
import type { RouteInit as _muster_v1_RouteInit, Route as _muster_v1_Route } from '../../muster/v1/Route.ts';

export interface OrderInit {
  'jobId'?: (string);
  'kind'?: (_muster_v1_OrderKindInit);
  'sensitive'?: (boolean);
  'digest'?: (string);
  'invocation'?: (_muster_v1_InvocationInit | null);
  'grantId'?: (string);
  'requires'?: (string)[];
  'route'?: (_muster_v1_RouteInit | null);
  'traceparent'?: (string);
}

export interface Order {
  'jobId': (string);
  'kind': (_muster_v1_OrderKind);
  'sensitive': (boolean);
  'digest': (string);
  'invocation': (_muster_v1_Invocation | null);
  'grantId': (string);
  'requires': (string)[];
  'route': (_muster_v1_Route | null);
  'traceparent': (string);
}
