// Original file: proto/muster/v1/job_result.proto

import type { Long } from '@grpc/proto-loader';

export interface AttachmentInit {
  'uid'?: (string);
  'connection'?: (number | string | Long);
  'journalId'?: (string);
  'bootId'?: (string);
}

export interface Attachment {
  'uid': (string);
  'connection': (number);
  'journalId': (string);
  'bootId': (string);
}
