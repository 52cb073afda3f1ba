-- Spends one use of a join token on a new member. A machine that did not get the answer may ask
-- again: the same id with the same key is the same member.
--
-- input    tokenHash, id, uid, keyHash
-- returns  the member's uid
-- refuses  UNAUTHENTICATED for a token that does not work; ALREADY_EXISTS for an id that is taken
-- emits    joined

local token = read_json(key('tokens'), input.tokenHash)
local holder = redis.call('HGET', key('ids'), input.id)
if token and holder and load_member(holder).keyHash == input.keyHash then
  return holder
end
if not token or not works(token) then
  local why = not token and 'been revoked' or is_expired(token) and 'expired' or 'been used as often as it allows'
  return refuse('UNAUTHENTICATED', 'the join token has ' .. why .. ': make another with `muster token create join`')
end
if holder then
  return refuse('ALREADY_EXISTS', 'another machine already has the id ' .. input.id ..
    ': choose another with --id, or free it with `muster remove ' .. input.id .. '`')
end

redis.call('HSET', key('ids'), input.id, input.uid)
save_member({ id = input.id, uid = input.uid, keyHash = input.keyHash, labels = token.labels, joinedAt = now }, 'joined')
if token.usesLeft then
  token.usesLeft = token.usesLeft - 1
  write_json(key('tokens'), token.hash, token)
end
return input.uid
