// Original file: proto/muster/v1/agent.proto

export const OrderKind = {
  ORDER_KIND_UNSPECIFIED: 'ORDER_KIND_UNSPECIFIED',
  ORDER_KIND_START: 'ORDER_KIND_START',
  ORDER_KIND_CANCEL: 'ORDER_KIND_CANCEL',
  ORDER_KIND_INQUIRE: 'ORDER_KIND_INQUIRE',
} as const;

export type OrderKindInit =
  | 'ORDER_KIND_UNSPECIFIED'
  | 0
  | 'ORDER_KIND_START'
  | 1
  | 'ORDER_KIND_CANCEL'
  | 2
  | 'ORDER_KIND_INQUIRE'
  | 3

export type OrderKind = typeof OrderKind[keyof typeof OrderKind]
