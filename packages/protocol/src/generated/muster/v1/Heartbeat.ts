// Original file: proto/muster/v1/job_result.proto


export interface HeartbeatInit {
  'admitting'?: (boolean);
}

export interface Heartbeat {
  'admitting': (boolean);
}
