-- Binds an empty store to a CA and adds the first administrator's token. It does so once, so that a
-- restart does not bring back a token that was revoked.
--
-- input    ca: the CA's fingerprint; token: the token to add
-- refuses  FAILED_PRECONDITION if the store belongs to another CA

local owner = redis.call('GET', key('ca'))
if not owner then
  redis.call('SET', key('ca'), input.ca)
  add_token(input.token)
elseif owner ~= input.ca then
  return refuse('FAILED_PRECONDITION',
    'this Redis holds a mesh with another CA: use the folder that it was set up with, or another Redis database')
end
