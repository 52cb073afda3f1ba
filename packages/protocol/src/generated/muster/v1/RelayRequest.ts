// Original file: proto/muster/v1/job_result.proto

import type { AttachmentInit as _muster_v1_AttachmentInit, Attachment as _muster_v1_Attachment } from '../../muster/v1/Attachment.ts';
import type { RelayedReportInit as _muster_v1_RelayedReportInit, RelayedReport as _muster_v1_RelayedReport } from '../../muster/v1/RelayedReport.ts';
import type { DetachmentInit as _muster_v1_DetachmentInit, Detachment as _muster_v1_Detachment } from '../../muster/v1/Detachment.ts';
import type { HeartbeatInit as _muster_v1_HeartbeatInit, Heartbeat as _muster_v1_Heartbeat } from '../../muster/v1/Heartbeat.ts';

export interface RelayRequestInit {
  'attachments'?: (_muster_v1_AttachmentInit)[];
  'reports'?: (_muster_v1_RelayedReportInit)[];
  'detachments'?: (_muster_v1_DetachmentInit)[];
  'heartbeat'?: (_muster_v1_HeartbeatInit | null);
}

export interface RelayRequest {
  'attachments': (_muster_v1_Attachment)[];
  'reports': (_muster_v1_RelayedReport)[];
  'detachments': (_muster_v1_Detachment)[];
  'heartbeat': (_muster_v1_Heartbeat | null);
}
