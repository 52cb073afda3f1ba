// Original file: proto/muster/v1/file.proto


export interface SweepResponseInit {
}

export interface SweepResponse {
}
