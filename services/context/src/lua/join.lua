-- Spends one use of a join token on a new member, or on a new certificate for a member that has the same id
-- and key. A machine that did not get the answer may ask again for a while, even if that was the last use.
--
-- A token that is bound to a context gives a certificate for that member. The member stays a context until the agent
-- connects, so an installation that fails leaves it within reach.
--
-- input    tokenHash, id, uid, keyHash
-- returns  the member's uid
-- refuses  UNAUTHENTICATED for a token that does not work; ALREADY_EXISTS for an id that is taken
-- emits    joined

-- @include ./tokens.lua
-- @include ./members.lua

local REPEAT_MS = 600000

local token = read_json(key('tokens'), input.tokenHash)
local holder = redis.call('HGET', key('ids'), input.id)
local member = holder and load_member(holder)
local is_same = member and member.keyHash == input.keyHash
if token and is_same and member.admission and member.admission.token == token.uid and now - member.admission.at < REPEAT_MS then
  return holder
end
if not token or not works(token) then
  local why = not token and 'been revoked' or is_expired(token) and 'expired' or 'been used as often as it allows'
  return refuse('UNAUTHENTICATED', 'the join token has ' .. why .. ': make another with `muster token create join`')
end
if token.contextUid and not (member and member.context and member.uid == token.contextUid) then
  return refuse('UNAUTHENTICATED', 'the join token is for a context that has been removed, or has an agent already')
elseif member and not is_same and not token.contextUid then
  return refuse('ALREADY_EXISTS', 'another machine already has the id ' .. input.id ..
    ': choose another with --id, or free it with `muster remove ' .. input.id .. '`')
end

local admission = { token = token.uid, at = now }
if member then
  member.admission, member.keyHash = admission, input.keyHash
  write_json(key('members'), holder, member)
else
  redis.call('HSET', key('ids'), input.id, input.uid)
  save_member({
    id = input.id, uid = input.uid, keyHash = input.keyHash, labels = token.labels, joinedAt = wall, admission = admission,
  }, 'joined')
end
if token.usesLeft then
  token.usesLeft = token.usesLeft - 1
  write_json(key('tokens'), token.hash, token)
end
return holder or input.uid
