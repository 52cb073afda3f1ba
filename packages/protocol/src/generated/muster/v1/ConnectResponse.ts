// Original file: proto/muster/v1/agent.proto

import type { WelcomeInit as _muster_v1_WelcomeInit, Welcome as _muster_v1_Welcome } from '../../muster/v1/Welcome.ts';
import type { OrderInit as _muster_v1_OrderInit, Order as _muster_v1_Order } from '../../muster/v1/Order.ts';
import type { AckInit as _muster_v1_AckInit, Ack as _muster_v1_Ack } from '../../muster/v1/Ack.ts';

export interface ConnectResponseInit {
  'welcome'?: (_muster_v1_WelcomeInit | null);
  'order'?: (_muster_v1_OrderInit | null);
  'ack'?: (_muster_v1_AckInit | null);
  'message'?: "welcome"|"order"|"ack";
}

export interface ConnectResponse {
  'welcome'?: (_muster_v1_Welcome | null);
  'order'?: (_muster_v1_Order | null);
  'ack'?: (_muster_v1_Ack | null);
  'message'?: "welcome"|"order"|"ack";
}
