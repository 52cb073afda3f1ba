// Original file: proto/muster/v1/agent.proto

import type { HelloInit as _muster_v1_HelloInit, Hello as _muster_v1_Hello } from '../../muster/v1/Hello.ts';
import type { ReportInit as _muster_v1_ReportInit, Report as _muster_v1_Report } from '../../muster/v1/Report.ts';

export interface ConnectRequestInit {
  'hello'?: (_muster_v1_HelloInit | null);
  'report'?: (_muster_v1_ReportInit | null);
  'factsJson'?: (string);
  'message'?: "hello"|"report"|"factsJson";
}

export interface ConnectRequest {
  'hello'?: (_muster_v1_Hello | null);
  'report'?: (_muster_v1_Report | null);
  'factsJson'?: (string);
  'message'?: "hello"|"report"|"factsJson";
}
