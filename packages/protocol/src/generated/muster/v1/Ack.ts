// Original file: proto/muster/v1/agent.proto


export interface AckInit {
  'jobId'?: (string);
  'stdoutOffset'?: (number);
  'stderrOffset'?: (number);
  'done'?: (boolean);
  'contextUid'?: (string);
}

export interface Ack {
  'jobId': (string);
  'stdoutOffset': (number);
  'stderrOffset': (number);
  'done': (boolean);
  'contextUid': (string);
}
