// Original file: proto/muster/v1/agent.proto

import type { HelloInit as _muster_v1_HelloInit, Hello as _muster_v1_Hello } from '../../muster/v1/Hello.ts';
import type { ReportInit as _muster_v1_ReportInit, Report as _muster_v1_Report } from '../../muster/v1/Report.ts';
import type { ContextFactsInit as _muster_v1_ContextFactsInit, ContextFacts as _muster_v1_ContextFacts } from '../../muster/v1/ContextFacts.ts';

export interface ConnectRequestInit {
  'hello'?: (_muster_v1_HelloInit | null);
  'report'?: (_muster_v1_ReportInit | null);
  'factsJson'?: (string);
  'contextFacts'?: (_muster_v1_ContextFactsInit | null);
  'message'?: "hello"|"report"|"factsJson"|"contextFacts";
}

export interface ConnectRequest {
  'hello'?: (_muster_v1_Hello | null);
  'report'?: (_muster_v1_Report | null);
  'factsJson'?: (string);
  'contextFacts'?: (_muster_v1_ContextFacts | null);
  'message'?: "hello"|"report"|"factsJson"|"contextFacts";
}
