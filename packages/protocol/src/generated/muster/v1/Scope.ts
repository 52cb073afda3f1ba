// Original file: proto/muster/v1/token.proto


export interface ScopeInit {
  'target'?: (string);
  'functions'?: (string)[];
  'env'?: (string)[];
  'users'?: (string)[];
}

export interface Scope {
  'target': (string);
  'functions': (string)[];
  'env': (string)[];
  'users': (string)[];
}
