-- Adds a token. One that no longer works gives up its name.
--
-- input    token; ttlMs, if it expires
-- returns  the token as stored
-- refuses  ALREADY_EXISTS

local token = input.token
local namesake = token_named(token.name)
if namesake and works(namesake) then
  return refuse('ALREADY_EXISTS', 'there is already a token named ' .. token.name)
elseif namesake then
  delete_token(namesake)
end
token.expiresAt = input.ttlMs and now + input.ttlMs
add_token(token)
return cjson.encode(token)
