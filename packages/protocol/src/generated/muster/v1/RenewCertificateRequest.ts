// Original file: proto/muster/v1/context.proto


export interface RenewCertificateRequestInit {
  'publicKeyPem'?: (string);
}

export interface RenewCertificateRequest {
  'publicKeyPem': (string);
}
