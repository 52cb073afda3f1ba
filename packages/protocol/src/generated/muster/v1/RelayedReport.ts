// Original file: proto/muster/v1/job_result.proto

import type { ReportInit as _muster_v1_ReportInit, Report as _muster_v1_Report } from '../../muster/v1/Report.ts';
import type { Long } from '@grpc/proto-loader';

export interface RelayedReportInit {
  'uid'?: (string);
  'connection'?: (number | string | Long);
  'report'?: (_muster_v1_ReportInit | null);
}

export interface RelayedReport {
  'uid': (string);
  'connection': (number);
  'report': (_muster_v1_Report | null);
}
