// Original file: proto/muster/v1/context.proto


export interface RenewCertificateResponseInit {
  'certificatePem'?: (string);
}

export interface RenewCertificateResponse {
  'certificatePem': (string);
}
