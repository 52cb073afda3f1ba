// Original file: proto/muster/v1/reactor.proto


export interface ListReactorsRequestInit {
}

export interface ListReactorsRequest {
}
