-- input    hash: the SHA-256 of a secret
-- returns  { the token, 1 if it has expired }, or nil

-- @include ./tokens.lua

local token = read_json(key('tokens'), input.hash)
return token and { cjson.encode(token), is_expired(token) and 1 or 0 }
