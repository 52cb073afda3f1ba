// Original file: proto/muster/v1/publisher.proto


export interface RetryJobRequestInit {
  'jobId'?: (string);
  'includeLost'?: (boolean);
  'requestId'?: (string);
  'annotations'?: ({[key: string]: string});
}

export interface RetryJobRequest {
  'jobId': (string);
  'includeLost': (boolean);
  'requestId': (string);
  'annotations': ({[key: string]: string});
}
