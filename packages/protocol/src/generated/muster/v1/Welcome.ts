// Original file: proto/muster/v1/agent.proto


export interface WelcomeInit {
}

export interface Welcome {
}
