// Original file: proto/muster/v1/job_result.proto


export interface LabelJobRequestInit {
  'jobId'?: (string);
  'setLabels'?: ({[key: string]: string});
  'removeLabels'?: (string)[];
  'setAnnotations'?: ({[key: string]: string});
  'removeAnnotations'?: (string)[];
}

export interface LabelJobRequest {
  'jobId': (string);
  'setLabels': ({[key: string]: string});
  'removeLabels': (string)[];
  'setAnnotations': ({[key: string]: string});
  'removeAnnotations': (string)[];
}
