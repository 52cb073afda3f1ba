-- input    name
-- returns  the token, or nil

-- @include ./tokens.lua

local token = token_named(input.name)
return token and cjson.encode(token)
