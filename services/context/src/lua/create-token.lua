-- Adds a token. It may take the name of a token that no longer works.
--
-- input    token; ttlMs, if it expires
-- returns  the token as stored
-- refuses  ALREADY_EXISTS

-- @include ./tokens.lua

local token = input.token
local namesake = token_named(token.name)
if namesake and works(namesake) then
  return refuse('ALREADY_EXISTS', 'there is already a token named ' .. token.name)
elseif namesake then
  delete_token(namesake)
end
if input.ttlMs then
  token.expiresAt, token.deadline = wall + input.ttlMs, now + input.ttlMs
end
add_token(token)
return cjson.encode(token)
