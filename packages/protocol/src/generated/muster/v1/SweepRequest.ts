// Original file: proto/muster/v1/file.proto


export interface SweepRequestInit {
  'openGrantIds'?: (string)[];
}

export interface SweepRequest {
  'openGrantIds': (string)[];
}
