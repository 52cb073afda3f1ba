// Original file: proto/muster/v1/file.proto


export interface DeliveryInit {
  'grantId'?: (string);
  'memberId'?: (string);
}

export interface Delivery {
  'grantId': (string);
  'memberId': (string);
}
