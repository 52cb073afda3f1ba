// Original file: proto/muster/v1/context.proto


export interface RevokeTokenResponseInit {
}

export interface RevokeTokenResponse {
}
