-- Binds an empty store to a CA, and adds the administrator's token that `muster init` made. It adds
-- each such token only once, so that a restart does not bring back a token that was revoked.
--
-- input    ca: the CA's fingerprint; formerCas: those that it replaces; token: the token to add;
--          generation: how many were made before it
-- refuses  FAILED_PRECONDITION if the store belongs to another CA

-- @include ./tokens.lua

local owner = redis.call('GET', key('ca'))
local is_ours = not owner or owner == input.ca
for _, former in ipairs(input.formerCas) do
  is_ours = is_ours or owner == former
end
if not is_ours then
  return refuse('FAILED_PRECONDITION',
    'this Redis holds a mesh with another CA: use the folder that it was set up with, or another Redis database')
end

redis.call('SET', key('ca'), input.ca)
if not owner or input.generation > (tonumber(redis.call('GET', key('admin-generation'))) or 0) then
  local namesake = token_named(input.token.name)
  if namesake then
    delete_token(namesake)
  end
  add_token(input.token)
  redis.call('SET', key('admin-generation'), input.generation)
end
