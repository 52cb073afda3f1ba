import type * as api from "./index.ts";

export interface Apis {
  AgentService: {
    Connect: { kind: "stream-stream"; request: api.ConnectRequest; requestInit: api.ConnectRequestInit; response: api.ConnectResponse; responseInit: api.ConnectResponseInit };
  };
  ContextService: {
    ListMembers: { kind: "one-one"; request: api.ListMembersRequest; requestInit: api.ListMembersRequestInit; response: api.ListMembersResponse; responseInit: api.ListMembersResponseInit };
    LabelMembers: { kind: "one-one"; request: api.LabelMembersRequest; requestInit: api.LabelMembersRequestInit; response: api.LabelMembersResponse; responseInit: api.LabelMembersResponseInit };
    AnnotateMembers: { kind: "one-one"; request: api.AnnotateMembersRequest; requestInit: api.AnnotateMembersRequestInit; response: api.AnnotateMembersResponse; responseInit: api.AnnotateMembersResponseInit };
    WatchMemberChanges: { kind: "one-stream"; request: api.WatchMemberChangesRequest; requestInit: api.WatchMemberChangesRequestInit; response: api.WatchMemberChangesResponse; responseInit: api.WatchMemberChangesResponseInit };
    RemoveMembers: { kind: "one-one"; request: api.RemoveMembersRequest; requestInit: api.RemoveMembersRequestInit; response: api.RemoveMembersResponse; responseInit: api.RemoveMembersResponseInit };
    AddContext: { kind: "one-one"; request: api.AddContextRequest; requestInit: api.AddContextRequestInit; response: api.AddContextResponse; responseInit: api.AddContextResponseInit };
    SetGroup: { kind: "one-one"; request: api.SetGroupRequest; requestInit: api.SetGroupRequestInit; response: api.SetGroupResponse; responseInit: api.SetGroupResponseInit };
    ListGroups: { kind: "one-one"; request: api.ListGroupsRequest; requestInit: api.ListGroupsRequestInit; response: api.ListGroupsResponse; responseInit: api.ListGroupsResponseInit };
    RemoveGroup: { kind: "one-one"; request: api.RemoveGroupRequest; requestInit: api.RemoveGroupRequestInit; response: api.RemoveGroupResponse; responseInit: api.RemoveGroupResponseInit };
    CreateApiToken: { kind: "one-one"; request: api.CreateApiTokenRequest; requestInit: api.CreateApiTokenRequestInit; response: api.CreateApiTokenResponse; responseInit: api.CreateApiTokenResponseInit };
    CreateJoinToken: { kind: "one-one"; request: api.CreateJoinTokenRequest; requestInit: api.CreateJoinTokenRequestInit; response: api.CreateJoinTokenResponse; responseInit: api.CreateJoinTokenResponseInit };
    ListTokens: { kind: "one-one"; request: api.ListTokensRequest; requestInit: api.ListTokensRequestInit; response: api.ListTokensResponse; responseInit: api.ListTokensResponseInit };
    RevokeToken: { kind: "one-one"; request: api.RevokeTokenRequest; requestInit: api.RevokeTokenRequestInit; response: api.RevokeTokenResponse; responseInit: api.RevokeTokenResponseInit };
    HoldReactor: { kind: "one-one"; request: api.HoldReactorRequest; requestInit: api.HoldReactorRequestInit; response: api.HoldReactorResponse; responseInit: api.HoldReactorResponseInit };
    SaveProgress: { kind: "one-one"; request: api.SaveProgressRequest; requestInit: api.SaveProgressRequestInit; response: api.SaveProgressResponse; responseInit: api.SaveProgressResponseInit };
    ReadProgress: { kind: "one-one"; request: api.ReadProgressRequest; requestInit: api.ReadProgressRequestInit; response: api.ReadProgressResponse; responseInit: api.ReadProgressResponseInit };
    ListReactors: { kind: "one-one"; request: api.ListReactorsRequest; requestInit: api.ListReactorsRequestInit; response: api.ListReactorsResponse; responseInit: api.ListReactorsResponseInit };
    RemoveReactor: { kind: "one-one"; request: api.RemoveReactorRequest; requestInit: api.RemoveReactorRequestInit; response: api.RemoveReactorResponse; responseInit: api.RemoveReactorResponseInit };
    ReadAudit: { kind: "one-one"; request: api.ReadAuditRequest; requestInit: api.ReadAuditRequestInit; response: api.ReadAuditResponse; responseInit: api.ReadAuditResponseInit };
    RenewCertificate: { kind: "one-one"; request: api.RenewCertificateRequest; requestInit: api.RenewCertificateRequestInit; response: api.RenewCertificateResponse; responseInit: api.RenewCertificateResponseInit };
    Join: { kind: "one-one"; request: api.JoinRequest; requestInit: api.JoinRequestInit; response: api.JoinResponse; responseInit: api.JoinResponseInit };
    Authenticate: { kind: "one-one"; request: api.AuthenticateRequest; requestInit: api.AuthenticateRequestInit; response: api.AuthenticateResponse; responseInit: api.AuthenticateResponseInit };
    RecordAudit: { kind: "one-one"; request: api.RecordAuditRequest; requestInit: api.RecordAuditRequestInit; response: api.RecordAuditResponse; responseInit: api.RecordAuditResponseInit };
    ResolveScope: { kind: "one-one"; request: api.ResolveScopeRequest; requestInit: api.ResolveScopeRequestInit; response: api.ResolveScopeResponse; responseInit: api.ResolveScopeResponseInit };
    ResolveTarget: { kind: "one-one"; request: api.ResolveTargetRequest; requestInit: api.ResolveTargetRequestInit; response: api.ResolveTargetResponse; responseInit: api.ResolveTargetResponseInit };
    ReportPresence: { kind: "one-one"; request: api.ReportPresenceRequest; requestInit: api.ReportPresenceRequestInit; response: api.ReportPresenceResponse; responseInit: api.ReportPresenceResponseInit };
  };
  FileService: {
    Upload: { kind: "stream-one"; request: api.UploadRequest; requestInit: api.UploadRequestInit; response: api.UploadResponse; responseInit: api.UploadResponseInit };
    FindMissing: { kind: "one-one"; request: api.FindMissingRequest; requestInit: api.FindMissingRequestInit; response: api.FindMissingResponse; responseInit: api.FindMissingResponseInit };
    Fetch: { kind: "one-stream"; request: api.FetchRequest; requestInit: api.FetchRequestInit; response: api.FetchResponse; responseInit: api.FetchResponseInit };
    PutModules: { kind: "stream-one"; request: api.PutModulesRequest; requestInit: api.PutModulesRequestInit; response: api.PutModulesResponse; responseInit: api.PutModulesResponseInit };
    RemoveModules: { kind: "one-one"; request: api.RemoveModulesRequest; requestInit: api.RemoveModulesRequestInit; response: api.RemoveModulesResponse; responseInit: api.RemoveModulesResponseInit };
    GetModule: { kind: "one-one"; request: api.GetModuleRequest; requestInit: api.GetModuleRequestInit; response: api.GetModuleResponse; responseInit: api.GetModuleResponseInit };
    ListModules: { kind: "one-one"; request: api.ListModulesRequest; requestInit: api.ListModulesRequestInit; response: api.ListModulesResponse; responseInit: api.ListModulesResponseInit };
    Grant: { kind: "one-one"; request: api.GrantRequest; requestInit: api.GrantRequestInit; response: api.GrantResponse; responseInit: api.GrantResponseInit };
    Sweep: { kind: "one-one"; request: api.SweepRequest; requestInit: api.SweepRequestInit; response: api.SweepResponse; responseInit: api.SweepResponseInit };
  };
  JobResultService: {
    GetJob: { kind: "one-one"; request: api.GetJobRequest; requestInit: api.GetJobRequestInit; response: api.GetJobResponse; responseInit: api.GetJobResponseInit };
    ListJobs: { kind: "one-one"; request: api.ListJobsRequest; requestInit: api.ListJobsRequestInit; response: api.ListJobsResponse; responseInit: api.ListJobsResponseInit };
    ListRuns: { kind: "one-one"; request: api.ListRunsRequest; requestInit: api.ListRunsRequestInit; response: api.ListRunsResponse; responseInit: api.ListRunsResponseInit };
    WatchJob: { kind: "one-stream"; request: api.WatchJobRequest; requestInit: api.WatchJobRequestInit; response: api.WatchJobResponse; responseInit: api.WatchJobResponseInit };
    CancelJob: { kind: "one-one"; request: api.CancelJobRequest; requestInit: api.CancelJobRequestInit; response: api.CancelJobResponse; responseInit: api.CancelJobResponseInit };
    LabelJob: { kind: "one-one"; request: api.LabelJobRequest; requestInit: api.LabelJobRequestInit; response: api.LabelJobResponse; responseInit: api.LabelJobResponseInit };
    WatchJobChanges: { kind: "one-stream"; request: api.WatchJobChangesRequest; requestInit: api.WatchJobChangesRequestInit; response: api.WatchJobChangesResponse; responseInit: api.WatchJobChangesResponseInit };
    CreateJob: { kind: "one-one"; request: api.CreateJobRequest; requestInit: api.CreateJobRequestInit; response: api.CreateJobResponse; responseInit: api.CreateJobResponseInit };
    RunJob: { kind: "one-stream"; request: api.RunJobRequest; requestInit: api.RunJobRequestInit; response: api.RunJobResponse; responseInit: api.RunJobResponseInit };
    ListOpenGrants: { kind: "one-one"; request: api.ListOpenGrantsRequest; requestInit: api.ListOpenGrantsRequestInit; response: api.ListOpenGrantsResponse; responseInit: api.ListOpenGrantsResponseInit };
    Relay: { kind: "stream-stream"; request: api.RelayRequest; requestInit: api.RelayRequestInit; response: api.RelayResponse; responseInit: api.RelayResponseInit };
  };
  PublisherService: {
    Run: { kind: "one-stream"; request: api.RunRequest; requestInit: api.RunRequestInit; response: api.RunResponse; responseInit: api.RunResponseInit };
    Publish: { kind: "one-one"; request: api.PublishRequest; requestInit: api.PublishRequestInit; response: api.PublishResponse; responseInit: api.PublishResponseInit };
    RetryJob: { kind: "one-one"; request: api.RetryJobRequest; requestInit: api.RetryJobRequestInit; response: api.RetryJobResponse; responseInit: api.RetryJobResponseInit };
  };
  TrunkService: {
    Carry: { kind: "stream-stream"; request: api.CarryRequest; requestInit: api.CarryRequestInit; response: api.CarryResponse; responseInit: api.CarryResponseInit };
  };
}
